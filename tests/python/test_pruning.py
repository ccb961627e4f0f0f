"""Learning curves, and calls that stop early."""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import archipel as ap
import cloudpickle
import numpy as np
import pandas
import pytest
from conftest import Lab

cloudpickle.register_pickle_by_value(sys.modules[__name__])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SPACE = {"x": ap.Real(-5, 5), "y": ap.Real(-5, 5)}
STEPS = 20


def loss_at(p: Any, step: int) -> float:
    """It rises, so a pruned call has a better score than any finished one."""
    return float((p["x"] - 1) ** 2 + p["y"] ** 2 + 100 * step)


def train(p: Any, trial: Any, sign: int = 1, noise: float = 0) -> float:
    luck = noise * np.random.default_rng([trial.seed, int(1e6 * abs(p["x"]))]).random()
    for step in range(1, STEPS + 1):
        score = sign * (loss_at(p, step) + luck)
        if trial.report(score):
            return score
    (trial.folder / "model.txt").write_text(str(step))
    return score


def gain(p: Any, trial: Any) -> float:
    return train(p, trial, -1)


def noisy_gain(p: Any, trial: Any) -> float:
    return train(p, trial, -1, 90)


@pytest.mark.parametrize("where", ["workers", "executor", "cluster"])
def test_it_prunes_the_same_wherever_the_function_runs(where: str, lab: Lab) -> None:
    place: Any = {
        "workers": lambda: {"workers": 2},
        "executor": lambda: {"executor": lab.enter_context(ProcessPoolExecutor(2))},
        "cluster": lab.cluster,
    }[where]()
    for function, noisy in (gain, False), (noisy_gain, True):
        search: Any = {"evaluations": 60, "prune": True, "noisy": noisy}
        here = ap.maximize(function, SPACE, **search)
        there = ap.maximize(function, SPACE, keep="*.txt", **search, **place)
        assert there.digest == here.digest and there.frame().pruned.any()
        assert there.score == here.score <= -100 * STEPS
        assert {path.read_text() for path in there.files(f"{noisy}")} == {str(STEPS)}


def test_rows_have_the_curve_and_steps_are_a_budget() -> None:
    rows: list[Any] = []
    result = ap.minimize(
        train, SPACE, steps=600, prune=True, parallel=1, callback=rows.append
    )
    frame = result.frame()
    assert result.status["stopped_by"] == "steps"
    assert 600 <= frame.steps.sum() < 600 + STEPS and len(frame) > 600 / STEPS
    assert list(frame.pruned) == list(frame.steps < STEPS)
    assert [row["curve"] for row in rows] == list(frame.curve)
    for row in rows:
        assert row["curve"] == [loss_at(row, at + 1) for at in range(row["steps"])]
    assert result.score == frame[~frame.pruned].score.min() > frame.score.min()


def test_without_prune_or_if_the_answer_is_ignored_every_call_is_whole() -> None:
    answers = []

    def stubborn(p: Any, trial: Any) -> float:
        answers.extend(trial.report(loss_at(p, at + 1)) for at in range(STEPS))
        return loss_at(p, STEPS)

    plain = ap.minimize(stubborn, SPACE, evaluations=80)
    assert not any(answers) and set(map(len, plain.frame().curve)) == {STEPS}
    asked = ap.minimize(stubborn, SPACE, evaluations=80, prune=True)
    assert any(answers) and not asked.frame().pruned.any()


def test_a_closing_report_after_a_stop_leaves_the_call_pruned() -> None:
    def closing(p: Any, trial: Any) -> float:
        for step in range(1, STEPS + 1):
            if trial.report(loss_at(p, step)):
                break
        trial.report(loss_at(p, step))
        return loss_at(p, step)

    frame = ap.minimize(closing, SPACE, evaluations=80, prune=True).frame()
    assert frame.pruned.any() and list(frame.pruned) == list(frame.steps <= STEPS)


def test_a_pruned_call_needs_no_score_and_no_constraints() -> None:
    def limited(p: Any, trial: Any) -> Any:
        for step in range(1, STEPS + 1):
            if trial.report(np.float32(loss_at(p, step)) if step > 1 else math.nan):
                return None
        return ap.Outcome(loss_at(p, STEPS), constraints=[2 - p["x"]])

    result = ap.minimize(limited, SPACE, evaluations=80, prune=True, constraints=1)
    frame = result.frame()
    assert frame.pruned.any() and frame.failure.isna().all()
    assert frame.curve[0][0] is None
    assert result.feasible and 2 <= result.best["x"] < 2.5


def test_an_interrupted_search_does_not_take_a_pruned_call_for_its_best() -> None:
    has_pruned = []

    def interrupted(p: Any, trial: Any) -> float:
        if has_pruned:
            raise KeyboardInterrupt
        score = train(p, trial)
        if score < 100 * STEPS:
            has_pruned.append(True)
        return score

    with pytest.raises(KeyboardInterrupt) as raised:
        ap.minimize(interrupted, SPACE, prune=True, algorithm="ga", population=30)
    result = vars(raised.value)["result"]
    assert result.frame().pruned.any() and result.score >= 100 * STEPS


def test_a_study_prunes_by_its_stored_goal_and_goes_on_as_one_search() -> None:
    whole = ap.maximize(gain, SPACE, evaluations=80, prune=True)
    ap.Study("s", SPACE, store="runs", goal="maximize").run(
        gain, evaluations=40, prune=True
    )
    later = ap.Study("s", SPACE, store="runs").run(gain, evaluations=80, prune=True)
    assert whole.frame().pruned.any()
    assert (later.digest, later.status["reproducible"]) == (whole.digest, True)


def test_pruned_rows_are_no_known_results() -> None:
    frame = ap.minimize(train, SPACE, evaluations=80, prune=True).frame()
    assert frame.pruned.any()
    states = np.where(frame.pruned, "PRUNED", "COMPLETE")
    optunas = pandas.DataFrame(
        {"params_x": frame.x, "params_y": frame.y, "state": states}
    )
    for name, rows in ("ours", frame), ("optunas", optunas):
        study = ap.Study(name, SPACE, store="runs")
        study.add(rows, frame.score)
        result = study.run(train, evaluations=1, parallel=1)
        assert result.score == frame[~frame.pruned].score.min()


def test_a_parameter_called_curve_keeps_its_column() -> None:
    def reporting(p: Any, trial: Any) -> float:
        trial.report(3)
        return 3

    frame = ap.minimize(reporting, {"curve": ap.Real(7, 8)}, evaluations=9).frame()
    assert (frame.curve >= 7).all() and frame._curve[0] == [3]


def test_mistakes_are_named() -> None:
    with pytest.raises(
        TypeError, match=r"prune= needs a function that takes \(p, trial"
    ):
        ap.minimize(lambda p: 0, SPACE, prune=True)
    with pytest.raises(TypeError, match="trial.report must be a number"):
        ap.minimize(lambda p, trial: trial.report("low"), SPACE, prune=True)
    with pytest.raises(ValueError, match="prune.*several objectives"):
        ap.minimize(train, SPACE, prune=True, objectives=["a", "b"])
    with pytest.raises(TypeError, match="Did you mean 'prune'"):
        ap.minimize(train, SPACE, pruner="median")  # type: ignore[call-arg]
