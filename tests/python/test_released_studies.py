"""Studies that a release has stored open whole, and go on under the same lines."""

import csv
import gzip
import io
import json
import runpy
from pathlib import Path
from typing import Any

import archipel as ap
import pandas as pd
import pytest

STORES = sorted((Path(__file__).parents[1] / "release").glob("*/study"))


class Released:
    """A copy of a release's store of studies, with the script that made it."""

    def __init__(self, folder: Path) -> None:
        Path("runs").mkdir()
        for packed in folder.glob("archipel.db*.gz"):
            Path("runs", packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        self.script = runpy.run_path(str(folder.parent / "specs/study.py"))
        self.runs = json.loads((folder / "runs.json").read_text())
        self.tables = json.loads(
            gzip.decompress((folder / "tables.json.gz").read_bytes())
        )

    def statuses(self, name: str) -> list[Any]:
        return [run["stopped"] for run in self.runs.values() if run["name"] == name]

    def assert_rows_kept(self, frame: pd.DataFrame, status: Any) -> None:
        run = status["run"]
        text = self.tables[run][f"export {run} --table evaluations --details"]
        released = list(csv.DictReader(io.StringIO(text)))
        if "run" in frame:
            frame = frame[frame["run"] == int(run)]
        count = status["evaluations"]
        for column in "generation", "score", "x[0]", "x[1]":
            cells = [float(row[column]) for row in released[:count]]
            assert frame[column].tolist()[:count] == cells


@pytest.fixture(params=STORES, ids=lambda folder: folder.parent.name)
def released(request: pytest.FixtureRequest) -> Released:
    return Released(request.param)


def test_a_release_has_stored_a_study() -> None:
    assert STORES


def test_every_run_loads_as_it_was_left(released: Released) -> None:
    for run, recorded in released.runs.items():
        status, result = recorded["stopped"], ap.load(int(run), store="runs")
        assert result.digest == status["digest"]
        assert result.status["best"]["genome"] == status["best"]["genome"]
        assert result.evaluations == status["evaluations"]
        released.assert_rows_kept(result.frame(), status)


def test_an_interrupted_study_does_only_what_is_left(released: Released) -> None:
    statuses, calls = released.statuses("tuning"), []
    last = statuses[-1]
    assert (len(statuses), last["state"]) == (3, "paused")

    def loss(p: Any) -> float:
        calls.append(p)
        return released.script["loss"](p)

    with pytest.warns(RuntimeWarning, match="not reproducible"):
        result = released.script["tuning"]("runs", loss)
    assert (result.status["run"], result.status["state"]) == (last["run"], "finished")
    assert result.evaluations >= 90 > last["evaluations"]
    assert 0 < len(calls) < last["evaluations"]
    assert result.score == loss(result.best) <= last["best"]["search_score"]
    frame = result.frame()
    for status in statuses:
        released.assert_rows_kept(frame, status)
    assert len(frame) == result.evaluations + sum(
        status["evaluations"] for status in statuses[:-1]
    )


def test_an_interrupted_study_with_noise_goes_on(released: Released) -> None:
    (status,) = released.statuses("noisy")
    with pytest.warns(RuntimeWarning, match="not reproducible"):
        result = released.script["noisy"]("runs")
    assert (result.status["run"], result.status["state"]) == (status["run"], "finished")
    assert result.evaluations >= 60 > status["evaluations"] > 0
    assert result.stderr > 0
    released.assert_rows_kept(result.frame(), status)


def test_a_study_in_another_space_starts_from_the_stored_one(
    released: Released,
) -> None:
    last = released.statuses("tuning")[-1]
    space = released.script["WIDEST"] | {"x": ap.Real(-9, 9, length=2)}
    study = ap.Study("tuning", space, store="runs", version=2)
    result = study.run(released.script["loss"], evaluations=10)
    assert result.status["run"] not in released.runs
    assert result.score <= last["best"]["search_score"]
