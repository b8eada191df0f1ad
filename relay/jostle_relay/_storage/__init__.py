"""Keeping rooms between restarts, and sharing them out between relays."""
