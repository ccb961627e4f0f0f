"""What a function returns, and the reply that the engine reads for it."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ._failures import mistake
from ._space import Json

#: A score, or a reply of the evaluator protocol with the traceback of its error.
Answer = float | tuple[str, str]
#: With `keep`, it may come with the call's files and the number of those that did not fit.
Reply = Answer | tuple[Any, dict[str, bytes], int]
LISTS = "constraints", "equalities"


@dataclass(frozen=True, eq=False)
class Outcome:
    """A score with more.

    Args:
        score: A number. With `objectives`, a list in their order or a dict by name. An
            infeasible candidate needs none.
        constraints: Each is at most 0 when feasible. Tell the search their number with
            `constraints=N`, and it models each one and not only their sum.
        equalities: Each is within the search's `tolerance` of 0 when feasible.
        violation: How far the candidate is from feasible besides.
        metrics: Numbers by name, which are recorded and averaged but never ranked.
        info: Anything else to record.
    """

    score: Any = None
    _: KW_ONLY
    constraints: Any = ()
    equalities: Any = ()
    violation: Any = 0.0
    metrics: Mapping[str, Any] | None = None
    info: Any = None


def number(what: str, value: Any) -> float:
    """An array or a tensor of one element counts as that element."""
    own = value
    if getattr(value, "ndim", 0) and math.prod(value.shape) == 1:
        own = value.to_numpy() if hasattr(value, "iloc") else value
        own = own[(0,) * own.ndim]
    # `float` would also read text, and drop an imaginary part.
    if (
        not isinstance(own, str | bytes | complex | np.complexfloating)
        and getattr(own, "ndim", 0) == 0
    ):
        try:
            return float(own)
        except TypeError:
            pass
    raise wrong_type(f"{what} must be a number", value)


def wrong_type(rule: str, value: Any) -> Exception:
    error = TypeError(f"{rule}, not {value!r:.200}")
    return mistake(error, f"{rule}, not {type(value).__name__}")


def flat(values: Any) -> list[Any]:
    """The items of a list may be numbers and arrays, side by side."""
    if isinstance(values, list | tuple):
        return [one for item in values for one in flat(item)]
    return list(np.ravel(values))


@dataclass(frozen=True)
class Declared:
    """What a search expects of every outcome."""

    objectives: list[str]
    constraints: int
    equalities: int

    def is_plain(self) -> bool:
        """Whether a number is enough."""
        return not (self.objectives or self.constraints or self.equalities)

    def reply(self, value: Any) -> Reply:
        """Raises TypeError or ValueError for what cannot be an outcome."""
        if isinstance(value, Outcome) or not self.is_plain():
            return json.dumps(self.to_json(value)), ""
        return number("the score", value)

    def to_json(self, value: Any, is_pruned: bool = False) -> Json:
        outcome = value if isinstance(value, Outcome) else Outcome(value)
        own = number("violation", outcome.violation)
        reply: Json = {"info": for_json(outcome.info), "violation": own}
        for key in LISTS:
            values = [number(key, one) for one in flat(getattr(outcome, key))]
            declared = getattr(self, key)
            is_due = values or (own <= 0 and not is_pruned)
            if declared and len(values) != declared and is_due:
                text = f"the search has {key}={declared}, and the outcome has {len(values)}"
                raise mistake(ValueError(text), text)
            if values:
                reply[key] = values
        metrics = dict(outcome.metrics or {})
        reply["metrics"] = {
            str(name): number(f"the metric {name!r}", one)
            for name, one in metrics.items()
        }
        # The engine tells whether it is infeasible, and so needs no score.
        if outcome.score is None and (own > 0 or reply.keys() & LISTS):
            return reply
        if self.objectives:
            return reply | {"scores": self.scores(outcome.score)}
        return reply | {"score": number("the score", outcome.score)}

    def scores(self, scores: Any) -> Json:
        names = self.objectives
        if hasattr(scores, "to_dict") and set(names) <= set(scores.keys()):
            # A pandas row, whose order may be another.
            scores = scores.to_dict()
        if not isinstance(scores, Mapping):
            listed = scores if isinstance(scores, list | tuple) else np.ravel(scores)
            if len(listed) != len(names):
                raise wrong_type(
                    f"the score must be a list or a dict of {names}", scores
                )
            scores = dict(zip(names, listed, strict=True))
        return {name: number(f"the score {name!r}", scores.get(name)) for name in names}


def for_json(value: Any) -> Any:
    """What JSON cannot hold becomes text, in a dict's keys too."""
    if isinstance(value, np.generic | np.ndarray):
        if value.dtype in (np.float64, np.float32, np.int64):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {key_for_json(key): for_json(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(one) for one in value]
    return value if isinstance(value, str | int | float | None) else repr(value)


def key_for_json(key: Any) -> Any:
    plain = for_json(key)
    return str(plain) if isinstance(plain, list | dict) else plain
