"""Which plugin an exception came from."""

import traceback

from scheduler.framework import Plugin


def blame(error: Exception) -> str:
    """The error, in words that name the innermost plugin that it passed through."""
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    names = [caller.name for caller in callers if isinstance(caller, Plugin)]
    return f"{f'plugin {names[-1]}' if names else 'the attempt'} failed: {type(error).__name__}: {error}"
