"""A trial's number, and the callback that gets its row."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import archipel as ap
import cloudpickle
import pytest
from conftest import Lab

cloudpickle.register_pickle_by_value(sys.modules[__name__])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SPACE = {"x": ap.Real(-5, 5), "shape": ap.Choice([(1, 2), None])}


def train(p: Any, trial: Any) -> Any:
    time.sleep(0.005)
    if p["x"] > 4:
        raise RuntimeError("diverged")
    (trial.folder / "number.txt").write_text(repr(trial.number))
    return ap.Outcome(
        p["x"] ** 2, metrics={"told": -1 if trial.number is None else trial.number}
    )


@pytest.fixture(params=["here", "workers", "executor", "cluster"])
def place(request: Any, lab: Lab) -> Any:
    return {
        "here": dict,
        "workers": lambda: {"workers": 2},
        "executor": lambda: {"executor": lab.enter_context(ProcessPoolExecutor(2))},
        "cluster": lab.cluster,
    }[request.param]()


@pytest.mark.parametrize(
    "keywords", [{"islands": 2}, {"parallel": 4, "order": "arrival"}]
)
def test_each_evaluation_comes_once_with_the_number_of_its_trial(
    place: Any, keywords: Any
) -> None:
    rows: list[Any] = []
    result = ap.minimize(
        train,
        SPACE,
        evaluations=120,
        keep="*.txt",
        callback=rows.append,
        **place,
        **keywords,
    )
    frame = result.frame().sort_values("number")
    rows.sort(key=lambda row: row["number"])
    assert (
        [row["number"] for row in rows] == list(frame.number) == list(range(len(frame)))
    )
    assert [(row["x"], row["shape"]) for row in rows] == list(
        zip(frame.x, frame["shape"])
    )
    assert all(row["failure"] or row["told"] == row["number"] for row in rows)
    assert [path.read_text() for path in result.files("winner")] == ["None"]


def test_a_callback_ends_the_search_as_a_stop_rule_does(place: Any) -> None:
    rows: list[Any] = []

    def watch(row: Any) -> bool:
        rows.append(row)
        return row["number"] == 20

    result = ap.minimize(train, SPACE, evaluations=10**6, callback=watch, **place)
    assert result.status["stopped_by"] == "callback" and result.stderr == 0
    assert len(rows) == result.evaluations > 20
    assert result.digest == ap.minimize(train, SPACE, evaluations=len(rows)).digest


def test_in_process_it_ends_with_that_generation_and_wastes_no_call() -> None:
    for last, evaluations in (0, 8), (20, 24), (23, 24):
        seen: list[Any] = []
        result = ap.minimize(
            lambda p, seen=seen: seen.append(p) or p["x"] ** 2,
            SPACE,
            algorithm="ga",
            population=8,
            callback=lambda row, last=last: row["number"] == last,
        )
        assert result.evaluations == evaluations == len(seen) - 1


def test_only_true_stops_and_an_exception_keeps_the_result() -> None:
    assert (
        ap.minimize(train, SPACE, evaluations=30, callback=lambda row: row).evaluations
        >= 30
    )
    with pytest.raises(ZeroDivisionError) as raised:
        ap.minimize(train, SPACE, callback=lambda row: 1 / (row["number"] - 20))
    assert raised.value.result.best is not None
    for keywords, kind in (
        ({"callback": [print]}, TypeError),
        ({"callback": print, "record": "none"}, ValueError),
    ):
        with pytest.raises(kind, match="callback"):
            ap.minimize(train, SPACE, **keywords)


def test_a_study_goes_on_after_its_callback_and_repeats_no_row() -> None:
    study, numbers = ap.Study("watched", SPACE, store="runs"), []

    def watch(row: Any) -> bool:
        numbers.append(row["number"])
        return row["number"] == 20

    first, second, third = (
        study.run(train, evaluations=60, callback=watch) for _ in range(3)
    )
    assert first.evaluations < 60 <= second.evaluations == third.evaluations
    assert sorted(numbers) == list(range(second.evaluations))


def test_a_parameter_called_number_keeps_its_column() -> None:
    frame = ap.minimize(
        lambda p: p["number"], {"number": ap.Real(7, 8)}, evaluations=9
    ).frame()
    assert (frame.number >= 7).all() and list(frame._number) == list(range(len(frame)))


def test_an_interrupted_study_calls_back_once_for_each_row() -> None:
    calls, rows = [], []

    def train(p: Any) -> float:
        calls.append(p)
        if len(calls) == 10:
            raise KeyboardInterrupt
        return p["x"] @ p["x"]

    study = ap.Study("interrupted", {"x": ap.Real(-5, 5, length=2)}, store="runs")
    with pytest.raises(KeyboardInterrupt):
        study.run(train, evaluations=30, callback=rows.append)
    result = study.run(train, evaluations=30, callback=rows.append)
    assert sorted(row["number"] for row in rows) == list(range(result.evaluations))
