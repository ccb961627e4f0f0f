"""A short search says which parameters matter."""

import pickle
import random
from typing import Any

import archipel as ap
import pytest
from conftest import Lab

SPACE = {name: ap.Real(0, 1) for name in ("idle", "small", "large")}


def plane(p: Any) -> float:
    return p["small"] + 2 * p["large"]


def search(function: Any, space: Any = SPACE, **keywords: Any) -> ap.Result:
    with pytest.warns(RuntimeWarning, match="bound"):
        return ap.minimize(function, space, **{"evaluations": 50} | keywords)


def test_they_are_the_same_in_memory_in_a_store_and_on_a_cluster(lab: Lab) -> None:
    def own(p: Any) -> float:
        return p["small"] + 2 * p["large"]

    result = search(own)
    assert list(result.importances) == ["large", "small", "idle"]
    for (share, low, high), truth in zip(result.importances.values(), [0.8, 0.2, 0]):
        assert low <= truth <= high < low + 0.1 and share == pytest.approx(
            truth, abs=0.02
        )
    assert search(own, **lab.cluster()).importances == result.importances
    stored = search(own, store="runs")
    assert pickle.loads(pickle.dumps(stored)).importances == result.importances
    assert ap.load(1, store="runs").importances == result.importances


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_luck_that_a_generation_shares_is_no_parameters_doing() -> None:
    def lucky(p: Any, seed: int) -> float:
        return plane(p) + random.Random(seed).gauss(0, 3)

    large = ap.minimize(lucky, SPACE, evaluations=50, noisy=True).importances["large"]
    assert 0.6 < large.low <= 0.8 <= large.high < 0.95


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_objective_and_each_element_has_its_own() -> None:
    result = ap.minimize(
        lambda p: [p["x"][0], p["x"][1] - p["x"][0] / 4],
        {"x": ap.Real(0, 1, length=2)},
        evaluations=50,
        objectives=["a", "b"],
    )
    assert {name: list(own) for name, own in result.importances.items()} == {
        "a": ["x[0]", "x[1]"],
        "b": ["x[1]", "x[0]"],
    }


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_warning_says_why_there_are_none() -> None:
    for function, space, evaluations, reason in (
        (plane, SPACE, 5, "it takes 13 feasible evaluations"),
        (lambda p: 1, SPACE, 30, "the same"),
        (lambda p: p["o"][0], {"o": ap.Permutation(6)}, 30, "numbers and choices"),
    ):
        result = ap.minimize(function, space, evaluations=evaluations)
        with pytest.warns(RuntimeWarning, match=reason) as caught:
            assert result.importances == {}
        assert caught[0].filename == __file__
    unrecorded = ap.minimize(plane, SPACE, evaluations=30, record="none")
    with pytest.raises(ValueError, match="record"):
        _ = unrecorded.importances


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_study_tells_only_of_its_functions_latest_version() -> None:
    study = ap.Study("edited", SPACE, store="runs")
    study.run(lambda p: 9 * p["idle"], evaluations=50)
    large = study.run(plane, evaluations=50).importances["large"]
    assert 0.7 < large.low <= 0.8 <= large.high < 0.9
