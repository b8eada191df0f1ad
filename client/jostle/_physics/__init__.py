"""pymunk and curves: the parts of a tab that know nothing of the relay."""
