"""Following a run to its end."""

from __future__ import annotations

import json
import os
import sys
import time
import warnings
from collections.abc import Callable

from . import _engine, _messages
from ._failures import FirstFailure, exception_of
from ._progress import Progress
from ._space import Json

#: Seconds between two looks at a run.
TICK = 0.1
#: Seconds for which a function may fail what it has completed before. One that only fails now and
#: then has recovered by then.
PATIENCE = 4


def follow(
    place: _engine.Place,
    status: Json,
    progress: bool | None,
    work: Callable[[float], bool] = lambda _: False,
    is_only_worker: bool = False,
    first_failure: FirstFailure | None = None,
    tick: float = TICK,
) -> Json:
    """Returns its last status. `work` plays for some seconds, and says if it was busy to the end.

    A function's run comes with its `first_failure`. If the function keeps failing what has worked
    before, and nobody else can go on, the status says "failed" while the run itself still waits.
    """
    run, identity, bar = status["run"], status["identity"], Progress(progress)
    warned, last_sound = set(), time.monotonic()
    has_spec, first_failure = first_failure is None, first_failure or FirstFailure()
    was_over = status["state"] == "finished"

    def warn(subject: str, text: str) -> None:
        if subject not in warned:
            warned.add(subject)
            bar.end_line()
            warnings.warn(text, RuntimeWarning, stacklevel=callers_level())

    try:
        while True:
            if status["first_failure"] and not was_over:
                first_failure.show_diagnosis(status["first_failure"])
            bar.show(status)
            error = None if has_spec else breakdown_in(status, is_only_worker)
            if not error:
                last_sound = time.monotonic()
            elif is_mistake(error, status) or time.monotonic() > last_sound + PATIENCE:
                ended = {"error": error["text"], "error_details": error}
                return status | {"state": "failed"} | ended
            if status["state"] != "failed" and not error:
                for subject, text in _messages.warnings_of(status, has_spec).items():
                    warn(subject, text)
            # A run that cannot be stored says so, and goes on by itself.
            if status["state"] == "paused" and status["error"]:
                warn("paused", _messages.of_notice(status["error_details"], has_spec))
            elif status["state"] != "running":
                return status
            patience = 0 if work(tick) else tick
            try:
                status = json.loads(place.status(run, patience))
            except ConnectionError as outage:
                warn("outage", f"{outage}; waiting for it")
                time.sleep(1)
            if status["identity"] != identity:
                raise RuntimeError(f"the coordinator has come back without run {run}")
    finally:
        bar.end_line()


def breakdown_in(status: Json, is_only_worker: bool) -> Json | None:
    """The notice of a worker that fails what has worked before, if it is pointless to wait."""
    for notice in status["notice_details"]:
        if notice["kind"] == "set-aside" and "failure" in notice["fields"]:
            # On a cluster, a machine may be mended, or another may join.
            exception = notice["fields"]["failure"]["exception"]
            is_final = exception and exception["mistake"] and status["waiting"]
            if is_only_worker or is_final:
                return dict(notice)
    return None


def is_mistake(breakdown: Json, status: Json) -> bool:
    """In a search that is not over. One that is, the engine finishes without its last check."""
    exception = breakdown["fields"]["failure"]["exception"]
    return bool(exception and exception["mistake"]) and not status["stopped_by"]


def check_finished(status: Json, kept: list[BaseException]) -> None:
    """`kept` are exceptions that the function has raised in this process."""
    if status["state"] == "failed":
        error = status["error_details"]
        raise exception_of(error, _messages.of_notice(error), kept)
    if status["state"] != "finished":
        raise RuntimeError(f"somebody has {status['state']} run {status['run']}")


def callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(
        os.path.dirname(__file__) + os.sep
    ):
        frame, level = frame.f_back, level + 1
    return level
