"""The relay: rooms, tokens, the web app and the command line."""
