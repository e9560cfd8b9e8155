"""Marks parts of a program for `crossjack roofline`. See docs/users/roofline.md."""

import os
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Protocol, TypeVar, Union, overload

MOST_CALLS = 100

Function = TypeVar("Function", bound=Callable[..., Any])
_calls: Counter[str] = Counter()


class Region(AbstractContextManager[None], Protocol):
    def __call__(self, function: Function) -> Function:
        """As a decorator."""


def _mark(text: str) -> None:
    with suppress(OSError, KeyError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["CROSSJACK_MARKS"])
        connection.send(text.encode(errors="replace")[:200])
        connection.recv(1)
        os.ctermid()  # It does nothing, but Valgrind saves its counts there.


@contextmanager
def _marked(name: str) -> Iterator[None]:
    if "CROSSJACK_MARKS" not in os.environ or _calls[name] >= MOST_CALLS:
        yield
        return
    _calls[name] += 1
    _mark(f"+{name}")
    try:
        yield
    finally:
        _mark(f"-{name}")


@overload
def region(subject: str) -> Region:
    ...


@overload
def region(subject: Function) -> Function:
    ...


def region(subject: Union[str, Callable[..., Any]]) -> Any:
    """`with region("solve"):`, `@region("solve")`, or `@region` for the function's own name.

    Each name becomes a point, from its first 100 calls. Outside the profiler it does nothing."""
    if isinstance(subject, str):
        return _marked(subject)
    decorate: Any = _marked(subject.__qualname__)
    return decorate(subject)
