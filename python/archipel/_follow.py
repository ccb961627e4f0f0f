"""Following a run to its end."""

from __future__ import annotations

import json
import os
import re
import sys
import time
import warnings
from collections.abc import Callable

from . import _engine, _messages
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
) -> Json:
    """Returns its last status. `work` plays for some seconds, and says if it was busy to the end.

    If this process `is_only_worker` and is broken, nobody else will go on. The status then says
    "failed", but a stored run can still be continued.
    """
    run, identity, bar = status["run"], status["identity"], Progress(progress)
    warned, last_sound = set(), time.monotonic()

    def warn(text: str) -> None:
        # A count in a notice may change.
        kind = re.sub(r"\d+", "", text)
        if kind not in warned:
            warned.add(kind)
            bar.end_line()
            warnings.warn(text, RuntimeWarning, stacklevel=callers_level())

    try:
        while True:
            bar.show(status)
            error = _messages.breakdown_in(status) if is_only_worker else None
            if not error:
                last_sound = time.monotonic()
            elif time.monotonic() > last_sound + PATIENCE:
                return status | {"state": "failed", "error": error}
            if status["state"] != "failed" and not error:
                for text in _messages.warnings_of(status):
                    warn(text)
            # A run that cannot be stored says so, and goes on by itself.
            if status["state"] == "paused" and status["error"]:
                warn(status["error"])
            elif status["state"] != "running":
                return status
            patience = 0 if work(TICK) else TICK
            try:
                status = json.loads(place.status(run, patience))
            except ConnectionError as outage:
                warn(f"{outage}; waiting for it")
                time.sleep(1)
            if status["identity"] != identity:
                raise RuntimeError(f"the coordinator has come back without run {run}")
    finally:
        bar.end_line()


def check_finished(status: Json) -> None:
    if status["state"] == "failed":
        raise _messages.exception_of(status["error"])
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
