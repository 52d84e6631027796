class InputError(Exception):
    """The user's files or arguments are at fault. The message says where, and what would settle it."""
