"""Plays episodes through a `concurrent.futures` executor, whose processes get the function once."""

from __future__ import annotations

import copy
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from functools import partial
from typing import Any, NamedTuple

from . import _engine, _loader, _output
from ._function import Function
from ._genes import Episodes, Genes
from ._outcome import Reply
from ._slots import Slot
from ._space import Json
from ._workers import Worker

#: After so many misses a task takes the function along, as each process may be a new one.
MOST_MISSES = 3
#: Seconds after a task for which a miss is answered at once, and not at the next look at the run.
WARMING = 0.5

Files = dict[str, bytes]
#: Submits a task again.
Retry = Callable[[], None]


class Played(NamedTuple):
    replies: list[Reply]
    seconds: float
    output: bytes = b""


class Miss(NamedTuple):
    """From a process that lacks the function, with the data that it has of an earlier one."""

    process: str
    data: list[str]


class Guest:
    """What an executor's process keeps between tasks."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.key = ""
        self.parts: Any = None
        self.slot = Slot()
        self.data: Files = {}
        self.output: list[bytes] = []
        self.sender = _output.Sender(self.output.append, follows_forks=False)

    def parts_of(self, key: str, files: Files | None) -> Any:
        """The function and its genes, if this process has them or `files` suffice."""
        with self.lock:
            if key == self.key:
                return self.parts
            if key in searches:
                # A fork of the script has the function as it is.
                _, (function, genes), settings = searches[key]
                self.parts = copy.copy(function), genes
            elif files and all((data := self.data_of(files)).values()):
                self.key, self.data, read = "", data, (files | data).__getitem__
                with self.sender.muted():
                    self.parts, header = _loader.load(read, is_guest=True)
                settings = header["output"]
            else:
                return None
            if self.parts[0].takes_trial:
                self.slot.claim(key)
            self.key = key
            self.sender.adopt(settings)
            return self.parts

    def data_of(self, files: Files) -> Files:
        """The large values. The script sends empty those that this process has already."""
        names = (name for name in files if name.startswith(_loader.DATA))
        return {name: files[name] or self.data.get(name, b"") for name in names}


#: By key: the process, the function with its genes, and the output settings of each open search.
searches: dict[str, tuple[int, Any, Json]] = {}
NO_SEARCH: tuple[int, Any, Json] = 0, None, {}
guests: dict[int, Guest] = {}


def task(
    key: str, episodes: Episodes | None, files: Files | None
) -> Played | Miss | None:
    """Runs in the executor. Without episodes it only takes the function in."""
    process, parts, _ = searches.get(key, NO_SEARCH)
    if process == os.getpid():
        # A thread of the script itself.
        function, genes = parts
        return episodes and Played(*function.timed(genes, episodes))
    guest = guests.get(os.getpid()) or guests.setdefault(os.getpid(), Guest())
    parts = guest.parts_of(key, files)
    if episodes is None:
        return None
    if parts is None:
        return Miss(f"{os.uname().nodename} {os.getpid()}", list(guest.data))
    function, genes = parts
    with guest.sender.capturing():
        replies, seconds = function.timed(genes, episodes)
    with guest.sender.lock:
        output = b"".join(guest.output)
        guest.output.clear()
    return Played(replies, seconds, output)


class ExecutorWorker(Worker):
    """Makes a task of each batch."""

    def __init__(
        self, link: _engine.Worker, function: Function, genes: Genes, executor: Executor
    ) -> None:
        super().__init__(link, function, genes)
        self.executor, self.key = executor, os.urandom(16).hex()
        searches[self.key] = os.getpid(), (function, genes), _output.settings()
        self.receiver, self.files = _output.Receiver(), Files()
        self.futures: set[Future[Any]] = set()
        self.breakdown: BaseException | None = None
        # The executor's threads fill these, and the user's thread empties them.
        self.output: deque[bytes] = deque()
        self.missed: deque[tuple[Miss, Retry]] = deque()
        #: By the process that has asked: the task that brings the function, and those that wait.
        self.installs: dict[str, tuple[Future[Any], list[Retry]]] = {}
        #: Whether any process has kept the function for a later task, and whether a task has given up.
        self.is_kept = self.has_given_up = False
        self.submitted_at = time.monotonic()

    def work(self, seconds: float, after_batch: Callable[[], None]) -> bool:
        # Until processes have the function, each task comes back at once and needs an answer.
        is_warming = (
            self.installs or not self.is_kept
        ) and time.monotonic() < self.submitted_at + WARMING
        was_busy = super().work(seconds / 20 if is_warming else seconds, after_batch)
        self.answer_misses()
        self.show_output()
        if self.breakdown:
            raise self.breakdown
        return bool(was_busy or is_warming)

    def play(self, lease: int, episodes: Episodes, misses: int = 0) -> None:
        self.has_given_up |= misses >= MOST_MISSES
        is_laden = misses >= MOST_MISSES or (self.has_given_up and not self.is_kept)
        future = self.submit(episodes, self.files if is_laden else None)
        retry = partial(self.play, lease, episodes, misses + 1)
        future.add_done_callback(partial(self.report, lease, retry, is_laden))

    def submit(self, episodes: Episodes | None, files: Files | None) -> Future[Any]:
        future = self.executor.submit(task, self.key, episodes, files)
        self.submitted_at = time.monotonic()
        self.futures.add(future)
        future.add_done_callback(self.futures.discard)
        return future

    def answer_misses(self) -> None:
        for process, (install, retries) in list(self.installs.items()):
            if install.done():
                del self.installs[process]
                for retry in retries:
                    retry()
        while self.missed:
            (process, data), retry = self.missed.popleft()
            if process not in self.installs:
                from ._payload import pack

                self.files = self.files or pack((self.function, self.genes))
                known = dict.fromkeys(self.files.keys() & data, b"")
                self.installs[process] = self.submit(None, self.files | known), []
            self.installs[process][1].append(retry)

    def report(
        self, lease: int, retry: Retry, is_laden: bool, future: Future[Any]
    ) -> None:
        try:
            result = future.result()
            if isinstance(result, Miss):
                return self.missed.append((result, retry))
            self.is_kept |= not is_laden
            self.output.append(result.output)
            self.link.give(lease, result.replies, result.seconds)
        except (BrokenExecutor, CancelledError) as error:
            self.breakdown = error
        except Exception as error:  # noqa: BLE001
            # Such as a process that has died. The engine finds out whose fault that was.
            self.link.give(lease, [self.function.fail(error)], 0)
        except BaseException as error:  # noqa: BLE001
            self.breakdown = error

    def show_output(self) -> None:
        for _ in range(len(self.output)):
            self.receiver.feed(self.output.popleft())

    def close(self) -> None:
        del searches[self.key]
        for future in self.futures.copy():
            future.cancel()
        self.show_output()
