"""The one exception that commands show as a message, with no traceback."""


class UserError(Exception):
    """Something the user can put right: a bad file, a missing right, an unreachable server."""
