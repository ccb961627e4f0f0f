"""Results that are known already, and the user's own loop."""

import copy
import json
import pickle
from pathlib import Path
from statistics import median
from typing import Any

import archipel as ap
import numpy as np
import pandas
import pytest
from conftest import Lab

X = {"x": ap.Real(-5, 5)}
MIXED = {
    "kind": ap.Choice(["plain", None, (1, 2)]),
    "n": ap.Int(1, 8, when=[{"kind": "plain"}, {"on": True}]),
    "on": ap.Choice([False, True]),
    "w": ap.Real(-1, 1, length=2),
}


def square(p: Any) -> float:
    return float((p["x"] - 3) ** 2)


def mixed(p: Any) -> float:
    return float(p["w"] @ p["w"] + p.get("n", 3))


def step(optimizer: ap.Optimizer, function: Any, n: int | None = None) -> list[Any]:
    batch = optimizer.ask(n)
    optimizer.tell(batch, map(function, batch))
    return batch


def test_one_condition_of_a_list_is_enough() -> None:
    seen = []
    ap.minimize(lambda p: seen.append(p) or mixed(p), MIXED, evaluations=60)
    cases = {(p["kind"] == "plain", p["on"], "n" in p) for p in seen}
    assert cases == {(a, b, a or b) for a in (False, True) for b in (False, True)}


def test_the_best_known_point_stands_until_it_is_beaten() -> None:
    optimizer = ap.Optimizer(X)
    optimizer.tell([{"x": 3.1}, {"x": -1.0}], [0.01, 16.0])
    assert (optimizer.best, optimizer.score, optimizer.evaluations) == (
        {"x": 3.1},
        0.01,
        0,
    )
    scores = [0.01]
    for count in range(1, 60):
        scores += map(square, step(optimizer, square, 1))
        assert (optimizer.score, optimizer.evaluations) == (min(scores), count)
    assert optimizer.score < 0.01 and len(optimizer.frame()) == 61


def test_known_points_are_not_asked_for() -> None:
    optimizer = ap.Optimizer({"x": ap.Int(0, 20)})
    optimizer.tell(
        [{"x": x} for x in range(0, 21, 2)], [square({"x": x}) for x in range(0, 21, 2)]
    )
    asked = []
    while batch := step(optimizer, square):
        asked += [p["x"] for p in batch]
    assert sorted(asked) == list(range(1, 21, 2))


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"parallel": 1},
        {"islands": 3},
        {"algorithm": "cmaes"},
        {"parallel": 4, "order": "arrival"},
    ],
)
def test_it_gives_new_candidates_and_learns_while_one_is_never_told(
    keywords: Any,
) -> None:
    optimizer = ap.Optimizer(X, **keywords)
    lost, *others = [optimizer.ask(1)[0] for _ in range(3)] + optimizer.ask(40)
    assert len({p["x"] for p in [lost, *others]}) == 43
    optimizer.tell(others, map(square, others))
    for _ in range(500):
        assert len(step(optimizer, square, 1)) == 1
    assert optimizer.score < 1e-5 and lost in optimizer.ask()


def test_an_edited_candidate_counts_for_its_new_values() -> None:
    optimizer = ap.Optimizer(X)
    for _ in range(20):
        batch = optimizer.ask()
        for candidate in batch:
            candidate["x"] = round(candidate["x"])
        optimizer.tell(batch, map(square, batch))
    assert (optimizer.best, optimizer.score) == ({"x": 3}, 0)
    frame = optimizer.frame()
    assert (
        optimizer.status["generations"] == 20
        and (frame.score == (frame.x - 3) ** 2).all()
    )


def test_a_point_outside_the_space_is_refused_and_nothing_is_booked() -> None:
    optimizer = ap.Optimizer(MIXED)
    for name, value, words in ("w", 7, "outside its bounds"), ("w", np.nan, "w: nan"):
        batch = optimizer.ask()
        batch[-1][name][0] = value
        with pytest.raises(ValueError, match=words):
            optimizer.tell(batch, [0.0] * len(batch))
    with pytest.raises(ValueError, match="`w` is missing"):
        optimizer.tell([{"kind": None, "on": False}], [0.0])
    assert optimizer.best is None and optimizer.frame().empty
    batch = copy.deepcopy(optimizer.ask())
    batch[0]["note"] = batch[0].pop("w")
    optimizer.tell(batch, [0.0] * len(batch))
    assert optimizer.evaluations == len(batch)


@pytest.mark.parametrize("keywords", [{}, {"noisy": True}, {"islands": 2}])
def test_a_pickle_goes_on_as_the_original_does(keywords: Any) -> None:
    optimizer = ap.Optimizer(MIXED, **keywords)
    step(optimizer, mixed, 25)
    open_ones = optimizer.ask(3)
    twin, its_open_ones = pickle.loads(pickle.dumps((optimizer, open_ones)))
    for one, batch in (optimizer, open_ones), (twin, its_open_ones):
        one.tell(batch, map(mixed, batch))
        step(one, mixed, 30)
    assert twin.digest == optimizer.digest and twin.frame().equals(optimizer.frame())
    with pytest.raises(ValueError, match="twice"):
        twin.tell(open_ones[:1], [0.0])


def test_a_frame_goes_into_another_optimizer() -> None:
    first, second = ap.Optimizer(MIXED), ap.Optimizer(MIXED, seed=2)
    step(first, mixed, 40)
    second.tell(first.frame(), first.frame().score)
    columns = ["score", "kind", "n", "on", "w[0]", "w[1]"]
    assert second.frame()[columns].equals(first.frame()[columns])


def test_known_trade_offs_are_on_the_front() -> None:
    keywords: Any = {"objectives": {"a": "minimize", "b": "maximize"}, "constraints": 1}
    optimizer, study = (
        ap.Optimizer(X, **keywords),
        ap.Study("front", X, store="runs", **keywords),
    )

    def both(p: Any) -> Any:
        return ap.Outcome([abs(p["x"] - 1), p["x"]], constraints=[p["x"] - 4])

    rows = [{"x": x} for x in (0.0, 1.0, 4.0, 5.0)]
    optimizer.tell(rows, map(both, rows))
    assert [member.parameters for member in optimizer.front] == rows[1:3]
    study.add(rows, map(both, rows))
    front = study.run(both, evaluations=32).front
    assert [front[0].parameters, front[-1].parameters] == rows[1:3]


def test_a_study_learns_from_added_results() -> None:
    space = {"x": ap.Real(-5, 5, length=4)}
    points = np.random.default_rng(1).uniform(-5, 5, (60, 4))
    scores = {True: [], False: []}
    for seed in range(5):
        for adds, own in scores.items():
            study = ap.Study(
                f"{seed} {adds}", space, store="runs", seed=seed, parallel=1
            )
            if adds:
                study.add([{"x": x} for x in points], ((points - 3) ** 2).sum(axis=1))
            own.append(
                study.run(lambda p: ((p["x"] - 3) ** 2).sum(), evaluations=15).score
            )
    assert median(scores[True]) < median(scores[False]) / 2


def test_added_results_are_played_only_to_win_and_are_added_once(lab: Lab) -> None:
    table = pandas.DataFrame(
        {"params_x": [3.0, -4.0, 1.0], "value": [0.0, 49.0, np.nan]}
    )
    seen = []

    def run(adds: bool, evaluations: int) -> Any:
        study = ap.Study("added", X, store="runs", algorithm="ga", population=8)
        if adds:
            study.add(table, table.value)
        return study.run(
            lambda p: seen.append(p["x"]) or square(p), evaluations=evaluations
        )

    first = run(True, 16)
    assert (first.best, first.score, seen.count(3.0), seen.count(-4.0)) == (
        {"x": 3.0},
        0,
        1,
        0,
    )
    later = [run(False, 24), run(True, 32)]
    assert [(one.status["run"], one.evaluations) for one in later] == [
        ("1", 24),
        ("1", 32),
    ]
    assert lab.cli("verify", "1", "--store=runs")
    with pytest.raises(ValueError, match="outside its bounds"):
        ap.Study("added", X, store="runs").add([{"x": 9}], [0])


def stored_starts(lab: Lab) -> list[float]:
    spec = lab.cli("status", "added", "--spec", "--store=runs")
    return [start["genome"]["x"] for start in spec["start"]]


@pytest.mark.parametrize(
    "score", ["0.5", 1j, [], [1, "2"], {"cost": "low"}, ap.Outcome("0.5"), object()]
)
def test_a_study_refuses_at_once_a_score_that_is_no_number(
    score: Any, lab: Lab
) -> None:
    study = ap.Study("added", X, store="runs")
    with pytest.raises(TypeError, match=r"scores\[2\]: the score .*must be a number"):
        study.add([{"x": 0.125}, {"x": 1}, {"x": 2}], [-1, None, score])
    study.add([{"x": 3}], [3])
    study.run(lambda p: p["x"], evaluations=8)
    assert stored_starts(lab) == [3]


def test_a_study_takes_scores_of_objectives_that_only_its_run_names(lab: Lab) -> None:
    study = ap.Study("added", X, store="runs")
    scores = [[1, -1], np.array([2, -2]), {"a": 3, "b": -3, "state": "done"}]
    study.add([{"x": 1}, {"x": 2}, {"x": 3}], scores)
    study.run(lambda p: [p["x"], -p["x"]], evaluations=8, objectives=["a", "b"])
    assert stored_starts(lab) == [1, 2, 3]


def test_a_known_score_that_does_not_repeat_does_not_win(lab: Lab) -> None:
    Path("spec.toml").write_text(
        '[problem]\nkind = "command"\nmode = "once"\nuses_seed = false\n'
        f"command = {json.dumps(['echo', '{x}'])}\n"
        "parameters.x = { min = 0, max = 9, type = 'int' }\n"
        "[[start]]\ngenome.x = 8\nscore = -100\n[stop]\nevaluations = 100\n"
    )
    result = lab.cli("run", "spec.toml", "--store=runs")
    assert (result["best"]["genome"], result["evaluations"]) == ({"x": 0}, 9)
    assert [(one["name"], one["mean"]) for one in result["baselines"]] == [
        ("known result", 8)
    ]
    assert result["reproducible"]


@pytest.mark.parametrize("noisy", [False, True])
def test_a_copy_answers_its_candidate(noisy: bool) -> None:
    plain, copying = (ap.Optimizer(MIXED, noisy=noisy) for _ in range(2))
    for _ in range(5):
        step(plain, mixed)
        copies = [dict(candidate) for candidate in copying.ask()]
        copying.tell(copies, map(mixed, copies))
    assert (copying.evaluations, copying.digest) == (plain.evaluations, plain.digest)


def test_a_gap_in_a_table_is_the_choice_none() -> None:
    optimizer = ap.Optimizer({"k": ap.Choice([None, 3, 5])})
    optimizer.tell(pandas.DataFrame({"params_k": [3, None]}), [1.0, 0.0])
    assert optimizer.best == {"k": None}


def test_a_new_run_inherits_the_known_results() -> None:
    def needle(p: Any) -> float:
        return -10.0 if p["x"] == -2.5 else square(p)

    study = ap.Study("needle", X, store="runs")
    study.add([{"x": -2.5}], [-10])
    assert study.run(needle, evaluations=30).score == -10
    wider = ap.Study("needle", {"x": ap.Real(-6, 6)}, store="runs")
    assert wider.run(needle, evaluations=30).score == -10
