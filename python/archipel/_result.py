"""What a search has found."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ._location import Location
from ._messages import REPORTS
from ._space import Json, Space

if TYPE_CHECKING:
    import pandas


class Member(NamedTuple):
    """A trade-off between the objectives. `stderr` is None without noise."""

    parameters: Any
    scores: dict[str, float]
    stderr: dict[str, float | None] | None


class Findings:
    """The part of a result that a status holds."""

    _space: Space | None

    @property
    def status(self) -> dict[str, Any]:
        """All that `archipel status --json` prints."""
        raise NotImplementedError

    def _decode(self, genome: Any) -> Any:
        return self._space.decode(genome) if self._space else genome

    @property
    def best(self) -> Any:
        """The winner's parameters, or None before the first generation has ended."""
        best = self.status["best"]
        return best and self._decode(best["genome"])

    @property
    def score(self) -> Any:
        """The winner's, as a float. Once a noisy search ends, it is that on seeds it never saw.

        It is None if the winner is infeasible without a score, or has failed on some of those seeds.
        """
        best = self.status["best"]
        validation = best and best["validation"]
        if validation:
            return None if validation["failures"] else validation["mean"]
        return best and best["search_score"]

    @property
    def feasible(self) -> bool:
        """Whether the winner meets the constraints, and has failed no validation episode."""
        return bool((self.status["best"] or {}).get("feasible"))

    @property
    def front(self) -> list[Member]:
        """With several objectives, the trade-offs that nothing found dominates."""
        return [
            Member(self._decode(one["genome"]), one["scores"], one.get("stderr"))
            for one in self.status.get("front", [])
        ]

    @property
    def evaluations(self) -> int:
        """How many candidates the search has scored."""
        return int(self.status["evaluations"])

    @property
    def digest(self) -> str:
        """A hash of every candidate and score. The same search gives the same anywhere."""
        return str(self.status["digest"])


class Result(Findings):
    """What a run has found. In a notebook it shows the run's report."""

    def __init__(
        self,
        status: Json,
        location: Location,
        space: Space | None = None,
        earlier: Sequence[str] = (),
    ) -> None:
        self._status, self._location, self._space = status, location, space
        self._runs = [*earlier, status["run"]]

    @property
    def status(self) -> dict[str, Any]:
        """All that `archipel status --json` prints."""
        return self._status

    @property
    def stderr(self) -> float | None:
        """The standard error of `score`, which is 0 without noise.

        It is None where it is not known: before the run has ended, after one noisy episode, for a
        function that takes `seed` without `noisy=True`, and once one candidate has given two scores.
        """
        validation = (self._status["best"] or {}).get("validation")
        return validation["stderr"] if validation and self.score is not None else None

    def frame(self) -> pandas.DataFrame:
        """A row for each evaluation, with a column for each parameter and metric.

        That of a study has all its runs. It needs pandas.
        """
        import pandas

        frames = []
        with self._location.open() as place:
            for run in self._runs:
                rows = [
                    json.loads(line) for line in place.evaluations(run).splitlines()
                ]
                for row in rows:
                    if row["failure"]:
                        row["failure"] = row["failure"].removeprefix(REPORTS)
                frames.append(pandas.DataFrame(rows))
        column = "run"
        while any(column in frame for frame in frames):
            column = f"_{column}"
        for run, frame in zip(self._runs, frames, strict=True):
            frame.insert(0, column, int(run))
        return pandas.concat(frames, ignore_index=True)

    def _repr_html_(self) -> str:
        from html import escape

        with self._location.open() as place:
            page = place.report(self._runs[-1])
        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f"<pre>{escape(repr(self))}</pre>"
            f'<iframe title="Report" sandbox="allow-scripts" srcdoc="{escape(page)}" '
            'style="width: 100%; height: 640px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        if "front" in self._status:
            found = f"front=<{len(self._status['front'])} members>"
        else:
            error = f", stderr={self.stderr:.2g}" if self.stderr else ""
            found = f"best={self.best!r}, score={self.score!r}{error}"
        flaw = ", feasible=False" if self._status["best"] and not self.feasible else ""
        return f"Result({found}{flaw}, evaluations={self.evaluations})"
