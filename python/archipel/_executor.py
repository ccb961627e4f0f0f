"""Plays episodes through a `concurrent.futures` executor, whose processes get the function once."""

from __future__ import annotations

import copy
import os
import threading
import time
from collections import deque
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from functools import partial
from typing import Any, NamedTuple

from . import _engine, _loader, _output
from ._function import Function
from ._genes import Episodes, Genes
from ._outcome import Reply
from ._space import Json
from ._workers import Worker

#: After so many misses a task takes the function along, as each process may be a new one.
MOST_MISSES = 3
#: Seconds after a task for which a miss is answered at once, and not at the next look at the run.
WARMING = 0.5

Files = dict[str, bytes]


class Played(NamedTuple):
    replies: list[Reply]
    seconds: float
    output: bytes


class Miss(NamedTuple):
    """From a process that lacks the function, with the data that it has of an earlier one."""

    process: str
    data: list[str]


class Guest:
    """What an executor's process keeps between tasks."""

    def __init__(self) -> None:
        self.process, self.lock = os.getpid(), threading.Lock()
        self.key = ""
        self.parts: Any = None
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
            elif files and all(
                files[name] or name in self.data for name in data_of(files)
            ):
                self.data = {
                    name: files[name] or self.data[name] for name in data_of(files)
                }
                self.key, read = "", (files | self.data).__getitem__
                with self.sender.muted():
                    self.parts, header = _loader.load(read, is_guest=True)
                settings = header["output"]
            else:
                return None
            self.key = key
            self.sender.adopt(settings)
            return self.parts


#: By key: the process, the function with its genes, and the output settings of each open search.
searches: dict[str, tuple[int, Any, Json]] = {}
NO_SEARCH: tuple[int, Any, Json] = 0, None, {}
guests: dict[int, Guest] = {}


def data_of(files: Files) -> list[str]:
    return [name for name in files if name.startswith(_loader.DATA)]


def task(
    key: str, episodes: Episodes | None, files: Files | None
) -> Played | Miss | None:
    """Runs in the executor. Without episodes it only takes the function in."""
    process, parts, _ = searches.get(key, NO_SEARCH)
    if process == os.getpid():
        # A thread of the script itself.
        return episodes and Played(*play(parts, episodes), b"")
    guest = guests.get(os.getpid()) or guests.setdefault(os.getpid(), Guest())
    parts = guest.parts_of(key, files)
    if episodes is None:
        return None
    if parts is None:
        return Miss(f"{os.uname().nodename} {guest.process}", list(guest.data))
    with guest.sender.capturing():
        played = play(parts, episodes)
    with guest.sender.lock:
        output = b"".join(guest.output)
        guest.output.clear()
    return Played(*played, output)


def play(
    parts: tuple[Function, Genes], episodes: Episodes
) -> tuple[list[Reply], float]:
    function, genes = parts
    return function.timed(genes, episodes)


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
        self.missed: deque[tuple[int, Episodes, int, Miss]] = deque()
        #: By the process that has asked: the task that brings the function.
        self.installs: dict[str, Future[Any]] = {}
        self.waiting: list[tuple[int, Episodes, int, Miss]] = []
        #: Whether any process has kept the function for a later task, and whether a task has given up.
        self.is_kept = self.has_given_up = False
        self.submitted_at = time.monotonic()

    def work(self, seconds: float) -> bool:
        # Until processes have the function, each task comes back at once and needs an answer.
        is_warming = (
            self.waiting or not self.is_kept
        ) and time.monotonic() < self.submitted_at + WARMING
        was_busy = super().work(seconds / 20 if is_warming else seconds)
        self.answer_misses()
        self.show_output()
        if self.breakdown:
            raise self.breakdown
        return bool(was_busy or is_warming)

    def play(self, lease: int, episodes: Episodes, misses: int = 0) -> None:
        self.has_given_up |= misses >= MOST_MISSES
        is_laden = misses >= MOST_MISSES or (self.has_given_up and not self.is_kept)
        future = self.submit(episodes, self.files if is_laden else None)
        future.add_done_callback(
            partial(self.report, lease, episodes, misses, is_laden)
        )

    def submit(self, episodes: Episodes | None, files: Files | None) -> Future[Any]:
        future = self.executor.submit(task, self.key, episodes, files)
        self.submitted_at = time.monotonic()
        self.futures.add(future)
        future.add_done_callback(self.futures.discard)
        return future

    def answer_misses(self) -> None:
        self.installs = {
            name: one for name, one in self.installs.items() if not one.done()
        }
        waiting, self.waiting = self.waiting, []
        for lease, episodes, misses, miss in waiting:
            if miss.process in self.installs:
                self.waiting.append((lease, episodes, misses, miss))
            else:
                self.play(lease, episodes, misses)
        while self.missed:
            self.waiting.append(self.missed.popleft())
            process, data = self.waiting[-1][3]
            if process not in self.installs:
                from ._payload import pack

                self.files = self.files or pack((self.function, self.genes))
                known = dict.fromkeys(self.files.keys() & data, b"")
                self.installs[process] = self.submit(None, self.files | known)

    def report(
        self,
        lease: int,
        episodes: Episodes,
        misses: int,
        is_laden: bool,
        future: Future[Any],
    ) -> None:
        try:
            result = future.result()
            if isinstance(result, Miss):
                return self.missed.append((lease, episodes, misses + 1, result))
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
