"""A budget is a limit, and a result says how many calls it has cost."""

import os
import random
from collections import Counter
from typing import Any

import archipel as ap
import pytest

X = {"x": ap.Real(-5, 5)}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


class Counted:
    def __init__(self, function: Any) -> None:
        self.function, self.calls = function, []

    def __call__(self, p: Any, seed: int) -> Any:
        self.calls.append((repr(p), seed))
        return self.function(p, random.Random(f"{p} {seed}").gauss(0, 0.1))


def square(p: Any, luck: float) -> float:
    return p["x"] ** 2 + luck


SEARCHES = {
    "noise": (square, X, {"noisy": True}),
    "episodes": (square, X, {"noisy": True, "episodes": 3}),
    "starts": (square, X, {"start": [{"x": at / 50} for at in range(1, 201)]}),
    "noisy starts": (
        square,
        X,
        {"noisy": True, "start": [{"x": at / 50} for at in range(1, 201)]},
    ),
    "choices": (
        lambda p, luck: sum(p["x"]) + luck,
        {"x": ap.Choice([0, 1], length=30)},
        {"noisy": True},
    ),
    "front": (
        lambda p, luck: [p["x"] + luck, -p["x"]],
        X,
        {"noisy": True, "objectives": ["a", "b"]},
    ),
}


@pytest.mark.parametrize("evaluations", [50, 97, 300, 2000])
@pytest.mark.parametrize("name", SEARCHES)
def test_all_else_takes_a_fifth_and_ten_more(name: str, evaluations: int) -> None:
    function, space, keywords = SEARCHES[name]
    counted = Counted(function)
    result = ap.minimize(counted, space, evaluations=evaluations, **keywords)
    asked = evaluations * keywords.get("episodes", 1)
    assert result.calls == len(counted.calls) <= 1.2 * asked + 10
    assert result.evaluations > evaluations / 2
    assert result.stderr is not None or "noisy" not in keywords


def test_validation_that_the_user_asks_for_is_played() -> None:
    result = ap.minimize(
        Counted(square), X, evaluations=20, noisy=True, validation_episodes=70
    )
    assert result.status["best"]["validation"]["episodes"] == 70


def test_calls_count_second_tries_and_checks_in_other_processes(tmp_path: Any) -> None:
    def train(p: Any) -> float:
        with open(tmp_path / "calls", "a") as calls:
            calls.write(".")
        if p["x"] > 2:
            raise RuntimeError("out of memory")
        return p["x"] ** 2

    result = ap.minimize(train, X, evaluations=50, workers=1)
    assert result.calls == len((tmp_path / "calls").read_text())
    assert result.calls > result.evaluations + result.status["failures"]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8, 0.9])
@pytest.mark.parametrize("is_scattered", [False, True])
def test_a_failure_costs_one_second_try_and_no_good_call(
    share: float, is_scattered: bool
) -> None:
    def fails(x: float) -> bool:
        return (random.Random(x).random() if is_scattered else abs(x) / 5) > 1 - share

    for seed in range(20):
        calls: Counter[tuple[float, float]] = Counter()

        def train(p: Any, calls: Any = calls) -> float:
            calls[p["x"], p["y"]] += 1
            if fails(p["x"]):
                raise RuntimeError(f"out of memory at {p['x']}")
            return p["x"] ** 2

        try:
            space = X | {"y": ap.Real(0, 1)}
            result = ap.minimize(train, space, evaluations=50, seed=seed)
        except RuntimeError as error:
            assert len(calls) >= 50 and all(fails(x) for x, _ in calls), seed
            result = error.result
        assert result.calls == calls.total()
        assert all(count <= 2 for (x, _), count in calls.items() if fails(x)), seed
        # The winner is validated, and the first failure may need a health check.
        repeats = sum(count - 1 for (x, _), count in calls.items() if not fails(x))
        assert repeats <= 2, seed


def test_calls_count_one_that_crashed_and_none_that_a_callback_has_spared(
    tmp_path: Any,
) -> None:
    def train(p: Any) -> float:
        with open(tmp_path / "calls", "a") as calls:
            calls.write(".")
        if p["x"] == 3:
            os._exit(1)
        return p["x"] ** 2

    result = ap.minimize(train, X, evaluations=12, start={"x": 3.0}, workers=1)
    assert result.status["failures"] == 1
    assert result.calls == len((tmp_path / "calls").read_text())

    for last in range(12):
        counted = Counted(square)
        result = ap.minimize(
            counted, X, callback=lambda row, n=last: row["number"] == n
        )
        assert result.calls == len(counted.calls)


def test_calls_count_one_that_was_interrupted() -> None:
    def interrupted(p: Any, luck: float) -> float:
        if len(counted.calls) == 10:
            raise KeyboardInterrupt
        return square(p, luck)

    counted = Counted(interrupted)
    with pytest.raises(KeyboardInterrupt) as raised:
        ap.minimize(counted, X)
    assert raised.value.result.calls == 10


def test_an_extended_study_ends_as_the_longer_one_and_validates_its_start_once() -> (
    None
):
    seen = []

    def train(p: Any, seed: int) -> float:
        seen.append((p["x"], seed))
        return p["x"] ** 2 + random.Random(f"{p} {seed}").gauss(0, 0.1)

    keywords: Any = {"noisy": True, "start": {"x": 3.0}}
    study = ap.Study("longer", X, store="runs", **keywords)
    first = study.run(train, evaluations=100)
    extended = study.run(train, evaluations=300)
    assert extended.calls == len(seen)
    # The top bits of a seed hold its purpose.
    validations = [seed for x, seed in seen if x == 3.0 and seed >> 29 >= 2]
    episodes = [
        one.status["best"]["validation"]["episodes"] for one in (first, extended)
    ]
    assert episodes[0] < episodes[1] == len(validations) == len(set(validations))
    longer = ap.minimize(train, X, evaluations=300, **keywords)
    for key in "digest", "best", "baselines":
        assert extended.status[key] == longer.status[key]


def test_so_does_one_whose_new_budget_ends_in_the_same_generation() -> None:
    train, study = Counted(square), ap.Study("longer", X, store="runs", noisy=True)
    first = study.run(train, evaluations=49)
    extended = study.run(train, evaluations=first.evaluations)
    longer = ap.minimize(train, X, evaluations=first.evaluations, noisy=True)
    assert first.digest == longer.digest
    assert first.status["best"] != extended.status["best"] == longer.status["best"]
