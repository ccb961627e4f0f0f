"""A budget is a limit, and a result says how many calls it has cost."""

import random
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
