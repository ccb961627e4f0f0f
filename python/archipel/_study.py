"""A search that outlives its process."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from . import _engine
from ._location import Location, runs_named, submit, usual_store
from ._parameters import Parameter
from ._result import Result
from ._search import Search
from ._settings import KEYS, Goal, Path, Settings, document_of, given, spec_of
from ._space import Json, Space

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: The name of a study's problem is this, and a hash of what it searches.
PREFIX = "python-"
DEFAULTS: Json = {"goal": "minimize", "order": "fixed"} | dict.fromkeys(
    ("noisy", "versus", "constraints", "equalities", "log", "ordered"), False
)


class Study:
    """A search with a name, which goes on where it was when it is run again.

    Args:
        name: What `archipel list` calls its runs.
        space: As for `minimize`. When it changes, or a keyword that decides the result, the
            next `run` begins a new run from all that the last has learnt.
        store: Its folder, by default that of the command line. With `coordinator=`, its runs
            are in that one's store.
        version: Change it when the function's scores change. Candidates that failed are then
            tried again, and no old score wins without being measured again.
        goal: "minimize", which is the default but for matches, or "maximize".
        **settings: Any keyword of `minimize`, for every `run`.
    """

    def __init__(
        self,
        name: str,
        space: Mapping[str, Parameter],
        *,
        store: Path | None = None,
        version: str | int | None = None,
        goal: Goal | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"name must be a str, not {name!r:.200}")
        self._name, self._space, self._goal = name, Space(space), goal
        for parameter, options in self._space.options.items():
            if options.are_numbered:
                raise ValueError(
                    f"space[{parameter!r}]: a study could not tell these choices apart "
                    "in another process. Choose among names, and look the objects up"
                )
        self._store = Location(store or usual_store(), {}).store
        self._version, self._settings = version, given(settings, Settings)
        # The rest may need keywords that only `run` gets.
        spec_of(document_of(self._space, None, {}))

    def run(
        self,
        function: Callable[..., Any],
        *,
        version: str | int | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Searches until a stop is reached, and returns the result.

        `evaluations` and `time` count from the beginning of the present run, so the same call
        after a crash does only what is left. The keywords are those of `minimize`.
        """
        own = given(self._settings | dict(settings), Settings)
        search = Search(function, self._space, self._goal, own)
        version = self._version if version is None else version
        marked = "" if version is None else str(version)
        location, problem = Location(self._store, own), problem_name(search.document)
        with (
            search.spec(self._name, problem, marked) as spec,
            location.open(create=True) as place,
        ):
            runs = runs_of_study(place, runs_named(place, self._name))
            last, stored = runs[-1] if runs else ({}, {})
            if last and place.is_claimed(last["run"]):
                raise RuntimeError(
                    f"another process is running the study {self._name!r}"
                )
            search.add_worker(place, spec)
            if last and stored["problem"]["name"] == problem:
                run = runs.pop()[0]["run"]
                go_on(place, last, stored, spec, search.document, marked)
            else:
                run = self._begin(place, spec, [status for status, _ in runs], location)
            status = search.finish(place, run, place.pause)
        earlier = [status["run"] for status, _ in runs]
        return Result(status, location, self._space, earlier)

    def _begin(
        self,
        place: _engine.Place,
        spec: _engine.Spec,
        runs: list[Json],
        location: Location,
    ) -> str:
        if runs and runs[-1]["state"] == "running":
            place.pause(runs[-1]["run"])
        here = self._store
        if not runs and location.coordinator and here and _engine.Place.has_store(here):
            # A study that moves to a cluster takes along what it has learnt here.
            with Location(here, {}).open() as local:
                named = runs_named(local, self._name)
                known = [run for run, _ in runs_of_study(local, named)]
                if earlier := newest_with_best(known):
                    with unless_unrelated():
                        spec = local.with_prior(spec, earlier)
        with unless_unrelated():
            return submit(place, spec, newest_with_best(runs))
        return submit(place, spec, None)

    def __repr__(self) -> str:
        return f"Study({self._name!r}, store={self._store!r})"


def runs_of_study(place: _engine.Place, runs: list[Json]) -> list[tuple[Json, Json]]:
    """The status and spec of those that a study has begun."""
    both = [(status, json.loads(place.spec(status["run"]))) for status in runs]
    return [
        (status, spec)
        for status, spec in both
        if spec["problem"].get("name", "").startswith(PREFIX)
    ]


@contextmanager
def unless_unrelated() -> Iterator[None]:
    """A space that shares no parameter with the last has nothing to learn from it."""
    try:
        yield
    except ValueError as error:
        if "mean nothing" not in str(error):
            raise


def newest_with_best(runs: list[Json]) -> str | None:
    return next((run["run"] for run in reversed(runs) if run["best"]), None)


def problem_name(document: Json) -> str:
    """Equal for searches that one run can serve. It is of the user's own arguments, so that it does
    not change with a release's defaults. Stores hold it: never change how it is made."""
    from hashlib import sha256

    evaluation = document.get("evaluation", {})
    deciding = document | {
        "stop": {},
        "evaluation": {key: evaluation[key] for key in evaluation if key != "timeout"},
    }
    # Sorting the keys would hide another order of the objectives.
    order = list(document["problem"].get("objectives", ()))
    text = json.dumps([normal_form(deciding), order], sort_keys=True)
    return PREFIX + sha256(text.encode()).hexdigest()[:12]


def normal_form(value: Any) -> Any:
    """The same for 5 and 5.0, and with or without a keyword that is spelt out as its default."""
    if isinstance(value, dict):
        forms = {
            key: own if key == "choices" else normal_form(own)
            for key, own in value.items()
            if key not in DEFAULTS or own != DEFAULTS[key]
        }
        return {key: own for key, own in forms.items() if own != {}}
    if isinstance(value, list):
        return [normal_form(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def go_on(
    place: _engine.Place,
    status: Json,
    stored: Json,
    spec: _engine.Spec,
    document: Json,
    version: str,
) -> None:
    """Continues a run with this function and these stops."""
    run, changes = status["run"], changes_of(status, stored, document)
    is_same = stored["problem"]["command"][-1] == version
    if changes or not is_same or status["state"] != "finished":
        place.resume(run, spec, is_same)
    if changes:
        place.extend(run, changes)


def changes_of(status: Json, stored: Json, document: Json) -> list[str]:
    wanted, stops = document.get("stop"), stored["stop"]
    changes = {}
    if wanted and status["stopped_by"] != "exhausted":
        if wanted != stops and not is_reached(wanted, status):
            changes = {
                f"stop.{key}": wanted.get(key) for key in [*KEYS["stop"], *stops]
            }
        elif wanted != stops and status["state"] != "finished":
            # It has gone further than is now asked for, so it ends with this generation.
            changes = {"stop.time": 1e-3}
    timeout = document.get("evaluation", {}).get("timeout")
    # Without a new stop a finished run plays nothing more.
    if timeout != stored["evaluation"].get("timeout") and (
        changes or status["state"] != "finished"
    ):
        changes["evaluation.timeout"] = timeout
    return [
        f"{key}={'' if value is None else json.dumps(value)}"
        for key, value in changes.items()
    ]


def is_reached(stop: Json, status: Json) -> bool:
    """By evaluations, or without noise by its score."""
    best, target = status["best"], stop.get("target")
    if target is not None and best and best["feasible"] and not status["held_out"]:
        sign = 1 if status["goal"] == "minimize" else -1
        if sign * best["search_score"] <= sign * target:
            return True
    return bool(status["evaluations"] >= stop.get("evaluations", float("inf")))
