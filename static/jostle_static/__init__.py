"""The page: markup, styles and ES modules."""
