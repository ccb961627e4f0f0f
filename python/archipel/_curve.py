"""The scores that one call reports on its way, and when it should stop."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ._outcome import Answer, Declared, Outcome, number


class Curve:
    def __init__(self, thresholds: Mapping[int, float], maximizes: bool) -> None:
        self.thresholds, self.maximizes = thresholds, maximizes
        self.scores: list[float] = []
        #: Whether the latest report was told to stop.
        self.stops = False
        #: One closing report may follow that. A call that goes on beyond it is not pruned.
        self.is_pruned = False

    def report(self, value: Any) -> bool:
        score = number("the score of trial.report", value)
        self.scores.append(score)
        threshold = self.thresholds.get(len(self.scores))
        was_told = self.stops
        self.stops = threshold is not None and (
            math.isnan(score)
            or (score < threshold if self.maximizes else score > threshold)
        )
        self.is_pruned = self.stops or was_told
        return self.stops

    def reply(self, declared: Declared, value: Any) -> Answer:
        """To a call that has returned `value`."""
        outcome = value if isinstance(value, Outcome) else Outcome(value)
        if self.is_pruned and outcome.score is None:
            outcome = replace(outcome, score=self.scores[-1])
        reply = declared.to_json(outcome, self.is_pruned)
        return json.dumps(reply | {"curve": self.scores, "pruned": self.is_pruned}), ""
