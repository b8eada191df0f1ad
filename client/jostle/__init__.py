"""Shared physics for browser games."""
