"""Waiting on conditions, and on several things at once."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import TypeVar

from lab.errors import LabError

T = TypeVar("T")
U = TypeVar("U")

# Generous, because two cores may be running four clusters under a sanitizer. Only a failure waits this long.
TIMEOUT = 120.0
SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.3
# What a probe raises while the thing that it asks is not there yet. Anything else is a bug in the probe.
NOT_YET = (AssertionError, HTTPException, LabError, OSError)


class WaitTimeout(LabError):
    """A condition did not come true in time."""


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
    """Returns the first true value of `probe`. `what` completes the sentence "waited for ..."."""
    deadline = time.monotonic() + timeout
    pause = SHORTEST_PAUSE
    while True:
        try:
            value = probe()
            if value:
                return value
            last = f"returned {value!r}"
        except NOT_YET as error:
            last = f"failed with {type(error).__name__}: {error}"
        if time.monotonic() >= deadline:
            raise WaitTimeout(f"waited {timeout:g} s for {what}; the last attempt {last}")
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE)


def wait_until_equal(probe: Callable[[], object], expected: object, what: str, timeout: float = TIMEOUT) -> None:
    """Waits until `probe` returns `expected`. A timeout shows both."""

    def matches() -> bool:
        actual = probe()
        if actual != expected:
            raise AssertionError(f"got {actual!r}")
        return True

    wait_until(matches, f"{what} to be {expected!r}", timeout)


def in_parallel(action: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """Applies `action` to all items at once. Every call has ended by the time that this returns or raises."""
    with ThreadPoolExecutor(max_workers=32) as pool:
        futures = [pool.submit(action, item) for item in items]
    return [future.result() for future in futures]
