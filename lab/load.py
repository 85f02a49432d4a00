"""Steady requests in the background, and the record of how each fared."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lab.wait import NOT_YET, wait_until

PAUSE = 0.05  # Between one client's requests.


@dataclass(frozen=True)
class Failure:
    began: float  # By time.monotonic.
    error: str


class Load:
    """Repeats each of `requests` in a thread of its own, for as long as its `with` block lasts."""

    def __init__(self, requests: Iterable[Callable[[], object]]) -> None:
        self.failures: list[Failure] = []
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._repeat, args=entry) for entry in enumerate(requests)]
        self._counts = [0] * len(self._threads)

    @property
    def total(self) -> int:
        return sum(self._counts)

    def __enter__(self) -> "Load":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self) -> None:
        """Until every client has begun and finished another request."""
        before = list(self._counts)
        wait_until(lambda: all(now > then + 1 for now, then in zip(self._counts, before)), "the load to go on")

    def _repeat(self, number: int, request: Callable[[], object]) -> None:
        while not self._stop.wait(PAUSE):
            began = time.monotonic()
            try:
                request()
            except NOT_YET as error:
                self.failures.append(Failure(began, f"client {number}: {type(error).__name__}: {error}"))
            self._counts[number] += 1
