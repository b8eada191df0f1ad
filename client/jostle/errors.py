"""The exceptions that a game meets."""


class UsageError(ValueError, RuntimeError):
    """The game used Jostle in a way that cannot work. The message names the fix."""


class Refuse(Exception):
    """Raise this in a rule to undo all that it did. The caller is shown the message."""
