"""A search that the user's own loop drives."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _engine
from ._failures import failure
from ._genes import Genes
from ._outcome import Reply
from ._parameters import Parameter
from ._result import Findings
from ._settings import Goal, SearchSettings, declared_by, document_of, given, spec_of
from ._space import Json, Space

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Candidate(dict[str, Any]):
    """The active parameters of one episode, by name."""

    #: For all of the episode's randomness.
    seed: int
    #: With `versus`, the other side's parameters.
    opponent: dict[str, Any] | None = None
    _slot: tuple[int, int]
    #: Its parameters and its opponent's, as they were asked.
    _asked: tuple[Json, ...]


class Optimizer(Findings):
    """Proposes candidates, and learns from their scores. It never stops by itself.

    It takes `goal`, and those keywords of `minimize` that decide the result. Its `best`,
    `score`, `front` and `digest` are those of the generations that are fully told. Under noise
    that score is the search's own, and too good by the winner's luck.
    """

    def __init__(
        self,
        space: Mapping[str, Parameter],
        *,
        goal: Goal | None = None,
        **settings: Unpack[SearchSettings],
    ) -> None:
        own = Space(space)
        document = document_of(own, goal, given(settings, SearchSettings))
        document["stop"] = {"generations": 10**18}
        if settings.get("order") != "arrival":
            document.setdefault("evaluation", {})["record"] = "none"
        spec = spec_of(document)
        self._space, self._search = own, _engine.Search(spec)
        self._genes = Genes(own, spec, bool(settings.get("versus")))
        self._declared = declared_by(document)

    def ask(self) -> list[Candidate]:
        """Every candidate that waits for a score, including those of earlier calls.

        Under noise a candidate comes once for each `seed` that it has to play. The list is empty
        only when every point of a finite space has been tried.
        """
        slots, episodes = self._search.ask()
        own, *others = self._genes.each(episodes)
        asked = list(zip(*self._genes.each(episodes), strict=True))
        batch = [Candidate(parameters) for parameters in own]
        for at, candidate in enumerate(batch):
            candidate.seed, candidate._slot = episodes[2][at], slots[at]
            candidate._asked = asked[at]
            if others:
                candidate.opponent = others[0][at]
        return batch

    def tell(self, batch: Iterable[Candidate], scores: Iterable[Any]) -> None:
        """Takes a score or an `Outcome` for some of the candidates from `ask`, in any order.

        None, NaN or an exception says that a candidate has failed. One whose parameters were
        edited is refused, and then none is taken.
        """
        if isinstance(batch, Mapping):
            raise TypeError("tell takes lists: write tell([candidate], [score])")
        batch, scores = list(batch), list(scores)
        if len(batch) != len(scores):
            raise ValueError(
                f"there are {len(batch)} candidates and {len(scores)} scores"
            )
        if not all(hasattr(candidate, "_slot") for candidate in batch):
            raise TypeError(
                "tell takes the candidates that ask has returned, not other dicts"
            )
        for candidate in batch:
            self._check_unedited(candidate)
        slots = [candidate._slot for candidate in batch]
        if not self._search.tell(slots, [self._reply(score) for score in scores]):
            raise ValueError(
                "a candidate is told twice, or comes from another Optimizer"
            )

    def _check_unedited(self, candidate: Candidate) -> None:
        sides = candidate, candidate.opponent or {}
        for own, asked in zip(sides, candidate._asked, strict=False):
            # Keys that the user has added are no parameters, and one that is popped was used.
            for name in own.keys() & asked.keys():
                if not is_same(own[name], asked[name]):
                    raise ValueError(
                        f"{name!r} was asked as {asked[name]!r:.200} and is told as "
                        f"{own[name]!r:.200}, but a score counts for the values that "
                        "were asked. Narrow the space, or change a copy of the candidate"
                    )

    def _reply(self, score: Any) -> Reply:
        if score is None or isinstance(score, float) and math.isnan(score):
            score = ValueError("it has no score")
        if isinstance(score, Exception):
            return failure(score)
        return self._declared.reply(score)

    @property
    def status(self) -> dict[str, Any]:
        """As `archipel status --json` would print it."""
        return dict(json.loads(self._search.status()))


def is_same(own: Any, asked: Any) -> bool:
    if own is asked:
        return True
    if isinstance(asked, list) and isinstance(own, list | tuple):
        return len(own) == len(asked) and all(map(is_same, own, asked))
    if isinstance(own, float) and isinstance(asked, float):
        return own == asked or math.isnan(own) and math.isnan(asked)
    try:
        return bool(np.array_equal(own, asked))
    except (TypeError, ValueError):
        return False
