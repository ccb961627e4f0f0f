"""A progress bar, for a terminal or a notebook."""

from __future__ import annotations

import os
import sys
from datetime import timedelta
from typing import Any

from ._space import Json

WIDTH = 20


def words_of(status: Json) -> str:
    best = status["best"]
    words = [f"{status['evaluations']:,} evaluations"]
    if "front" in status:
        words.append(f"{len(status['front'])} on the front")
    elif best and best["search_score"] is not None:
        words.append(f"best {best['search_score']:.6g}")
    if status["waiting"]:
        words.append("waiting for a worker")
    elif status["state"] != "running":
        words.append(status["state"])
    elif status["stopped_by"]:
        words.append("validating")
    elif status["seconds_left"] is not None:
        words.append(f"{timedelta(seconds=round(status['seconds_left']))} left")
    return ", ".join(words)


class Progress:
    """`wanted` is None for a bar only where somebody is watching."""

    def __init__(self, wanted: bool | None) -> None:
        ipython = sys.modules.get("IPython")
        self.in_notebook = hasattr(ipython and ipython.get_ipython(), "kernel")
        is_watched = self.in_notebook or bool(sys.stderr and sys.stderr.isatty())
        self.is_shown = is_watched if wanted is None else wanted
        self.display: Any = None
        self.line = ""

    def show(self, status: Json) -> None:
        if not self.is_shown:
            return
        share, words = status["progress"], words_of(status)
        if self.in_notebook:
            return self.show_in_notebook(share, words)
        if share is not None:
            words = f"[{'#' * round(WIDTH * share):-<{WIDTH}}] {share:4.0%}  {words}"
        try:
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        except OSError:
            columns = 80
        line = words[: columns - 1]
        if line != self.line:
            print(
                "\r" + line.ljust(len(self.line)), end="", file=sys.stderr, flush=True
            )
            self.line = line

    def show_in_notebook(self, share: float | None, words: str) -> None:
        from IPython.display import display

        value = "" if share is None else f' value="{share:.3f}"'
        bar = {
            "text/plain": words,
            "text/html": f"<progress{value}></progress> {words}",
        }
        if self.display:
            self.display.update(bar, raw=True)
        else:
            self.display = display(bar, raw=True, display_id=True)  # type: ignore[no-untyped-call]

    def end_line(self) -> None:
        if self.line:
            print(file=sys.stderr)
        self.line = ""
