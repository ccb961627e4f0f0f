"""What a function returns, and the reply that the engine reads for it."""

from __future__ import annotations

import json
import traceback
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ._space import Json

#: A score, or a reply of the evaluator protocol with the traceback of its error.
Reply = float | tuple[str, str]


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
    # `float` would also read text, and drop an imaginary part.
    if (
        not isinstance(value, str | bytes | complex | np.complexfloating)
        and getattr(value, "ndim", 0) == 0
    ):
        try:
            return float(value)
        except TypeError:
            pass
    raise TypeError(f"{what} must be a number, not {value!r:.200}")


@dataclass(frozen=True)
class Declared:
    """What a search expects of every outcome."""

    objectives: list[str]
    constraints: int
    equalities: int
    tolerance: float

    def is_plain(self) -> bool:
        """Whether a number is enough."""
        return not (self.objectives or self.constraints or self.equalities)

    def reply(self, value: Any) -> Reply:
        """Raises TypeError or ValueError for what cannot be an outcome."""
        if isinstance(value, Outcome) or not self.is_plain():
            return json.dumps(self.to_json(value)), ""
        return number("the score", value)

    def excess(self, key: str, value: float) -> float:
        return max(abs(value) - self.tolerance if key == "equalities" else value, 0.0)

    def to_json(self, value: Any) -> Json:
        outcome = value if isinstance(value, Outcome) else Outcome(value)
        own = max(number("violation", outcome.violation), 0.0)
        reply: Json = {"info": for_json(outcome.info), "violation": own}
        is_feasible = not own
        for key in ("constraints", "equalities"):
            values = [number(key, one) for one in np.ravel(getattr(outcome, key))]
            missed = sum(self.excess(key, one) for one in values)
            is_feasible &= not missed
            declared = getattr(self, key)
            if not declared:
                reply["violation"] += missed
            elif len(values) == declared:
                reply[key] = values
            elif values or not own:
                raise ValueError(
                    f"the search has {key}={declared}, and the outcome has {len(values)}"
                )
        metrics = dict(outcome.metrics or {})
        reply["metrics"] = {
            str(name): number(f"the metric {name!r}", one)
            for name, one in metrics.items()
        }
        if outcome.score is None and not is_feasible:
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
            if np.ndim(scores) != 1 or len(scores) != len(names):
                raise TypeError(
                    f"the score must be a list or a dict of {names}, not {scores!r:.200}"
                )
            scores = dict(zip(names, scores, strict=True))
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


def failure(error: BaseException) -> tuple[str, str]:
    kind = type(error)
    module = (
        "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
    )
    cause = f"{module}{kind.__qualname__}: {error}"
    return json.dumps({"error": cause}), "".join(traceback.format_exception(error))
