"""The games that authors have shared, kept in the store that the rooms are in."""
