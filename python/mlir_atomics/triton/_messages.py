"""Gets warnings and explanations to the user, also from a worker whose output is discarded."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class UnchangedWarning(UserWarning):
    """A kernel is compiled as if we were not there, though it may have gained."""


# A string is one message of an explanation, with its notes.
Message = UnchangedWarning | str

_held: ContextVar[list[Message]] = ContextVar("held")


def report(messages: Iterable[Message]) -> None:
    held = _held.get(None)
    if held is not None:
        held.extend(messages)
        return
    for message in messages:
        if isinstance(message, str):
            sys.stderr.write(f"{message}\n")
        else:
            warnings.warn(message, stacklevel=1)


@contextmanager
def holding() -> Iterator[list[Message]]:
    """Collects the messages, for another process to report."""
    held: list[Message] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
