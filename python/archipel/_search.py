"""One call of `minimize`, `maximize` or `Study.run`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from numbers import Integral
from typing import Any

from . import _engine, _program
from ._follow import check_finished, follow
from ._function import Function
from ._genes import Genes
from ._settings import Goal, declared_by, document_of, spec_of
from ._space import Json, Space
from ._workers import ExecutorWorker, VectorWorker, Worker

MOST_WORKERS = 4096


def count_workers(value: Any) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"workers must be an int, not {value!r}")
    if not 0 <= int(value) <= MOST_WORKERS:
        raise ValueError(f"workers must be from 0 to {MOST_WORKERS}, not {value}")
    return int(value)


class Search:
    """It checks every argument before anything is stored or started."""

    def __init__(
        self,
        function: Callable[..., Any],
        space: Space,
        goal: Goal | None,
        settings: Json,
    ) -> None:
        self.space, self.settings = space, settings
        self.document = document_of(space, goal, settings)
        versus = bool(settings.get("versus"))
        self.genes = Genes(space, spec_of(self.document), versus)
        noisy = bool(settings.get("noisy"))
        self.function = Function(function, versus, noisy, declared_by(self.document))
        self.workers = count_workers(settings.get("workers", 0))
        self.travels = bool(settings.get("coordinator"))
        keys = ("workers", "executor", "vectorized", "coordinator")
        ways = [f"{key}=" for key in keys if settings.get(key)]
        if len(ways) > 1:
            raise ValueError(f"{ways[0]} and {ways[1]} cannot be used together")
        if "timeout" in settings and not (self.workers or self.travels):
            raise ValueError(
                "timeout= needs workers= or coordinator=, since only a process of its "
                "own can be stopped"
            )
        if "executor" in settings and not hasattr(settings["executor"], "submit"):
            raise TypeError(
                "executor must be a concurrent.futures.Executor, "
                f"not {settings['executor']!r}"
            )
        self.worker: Worker | None = None

    @contextmanager
    def spec(
        self, name: str, problem_name: str, version: str = ""
    ) -> Iterator[_engine.Spec]:
        """Its program's files last as long as the context."""
        uses_seed = bool(self.function.seed_by)
        program = _program.settings(version, self.travels, uses_seed)
        program |= {"name": problem_name}
        with ExitStack() as stack:
            folder = ""
            if self.workers or self.travels:
                from tempfile import TemporaryDirectory

                folder = stack.enter_context(TemporaryDirectory(prefix="archipel-"))
                _program.write(folder, self.function, self.space, self.travels)
            yield spec_of(self.document | {"name": name}, program, folder)

    def add_worker(self, place: _engine.Place, spec: _engine.Spec) -> None:
        executor, vectorized = map(self.settings.get, ("executor", "vectorized"))
        if self.workers:
            place.add_threads(spec, self.workers)
        elif not self.travels:
            link = place.add_worker(spec, executor is not None, bool(vectorized))
            parts = link, self.function, self.genes
            if executor is not None:
                self.worker = ExecutorWorker(*parts, executor)
            else:
                self.worker = VectorWorker(*parts) if vectorized else Worker(*parts)

    def finish(
        self, place: _engine.Place, run: str, stop: Callable[[str], None]
    ) -> Json:
        """Returns the run's last status. `stop` ends it on a cluster when the user interrupts."""
        work = self.worker.work if self.worker else lambda _: False
        try:
            first = json.loads(place.status(run, 0))
            status = follow(
                place, first, self.settings.get("progress"), work, not self.travels
            )
        except KeyboardInterrupt:
            if self.travels:
                with suppress(OSError, ValueError):
                    stop(run)
            raise
        finally:
            if self.worker:
                self.worker.close()
        if status["state"] == "failed" and self.function.exception:
            raise self.function.exception
        check_finished(status)
        return status
