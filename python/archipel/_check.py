"""The net under `workers=`: the winner must score the same in the script."""

from __future__ import annotations

import json
import os
import warnings
from functools import partial
from typing import Any

from . import _engine
from ._follow import callers_level
from ._function import Function
from ._genes import Episodes, Genes
from ._outcome import Reply
from ._program import PAUSE, LocalProgram

#: With one of these set, workers have as many threads as the script.
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def check_winner(
    place: _engine.Place,
    run: str,
    program: LocalProgram,
    function: Function,
    genes: Genes,
    threads: int,
) -> None:
    """Raises RuntimeError if workers have scored another function than the script's."""
    replies: list[Any] = []

    def play(episodes: Episodes) -> Reply:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(None if any(map(os.getenv, THREADS)) else threads):
            (reply,), _ = function.timed(genes, episodes)
        replies.append(reply)
        return reply

    wait = partial(program.read, PAUSE)
    difference = program.processes.check_winner(place, run, play, wait)
    if not difference:
        return
    theirs, ours = difference
    if ours is None:
        reply = replies[-1]
        cause = json.loads(reply[0]).get("error") if isinstance(reply, tuple) else None
        warnings.warn(
            f"the winner scored {theirs} in workers, which could not be checked, since "
            f"in this process it failed with {cause or 'an outcome that has no rank'}",
            RuntimeWarning,
            stacklevel=callers_level(),
        )
        return
    raise RuntimeError(
        f"the workers score another function than this script: the winner gets {theirs} "
        f"in workers, and {ours} here. The likely cause is state that does not travel: "
        "a setting of an installed package, or an object that cannot be pickled, which "
        "each worker has made anew. Set it inside the function, or use workers=0"
    )
