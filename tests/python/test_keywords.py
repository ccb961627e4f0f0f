"""Python says what a spec can, and loses no finished call."""

import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import archipel as ap
import pytest
from conftest import Lab

X = {"x": ap.Real(-5, 5)}
SPEC = """
[problem]
kind = "command"
command = ["true"]
parameters.x = { min = -5, max = 5 }
threads = 2
needs = ["gpu"]
[[islands]]
count = 3
algorithm = "ga"
population = 6
[migration]
topology = "full"
[evaluation]
record = "none"
[stop]
stall = 3
"""


def square(p: Any) -> Any:
    return p["x"] ** 2


@pytest.mark.parametrize("workers", [0, 2])
def test_the_keywords_make_the_spec_that_a_file_does(workers: int, lab: Lab) -> None:
    result = ap.minimize(
        square,
        X,
        store="runs",
        workers=workers,
        threads=2,
        needs=["gpu"],
        islands=3,
        algorithm="ga",
        population=6,
        migration={"topology": "full"},
        record="none",
        stall=3,
    )
    Path("spec.toml").write_text(SPEC)
    written = lab.cli("check", "spec.toml")
    made = lab.cli("status", "1", "--spec", "--store=runs")
    for table in "islands", "migration", "evaluation", "stop":
        assert made[table] == written[table]
    assert (made["problem"]["threads"], made["problem"]["needs"]) == (2, ["gpu"])
    assert result.status["stopped_by"] == "stall"


def test_islands_may_differ_and_auto_counts_the_workers(lab: Lab) -> None:
    groups = [{"algorithm": "cmaes"}, {"algorithm": "de", "count": 2}]
    ap.minimize(square, X, islands=groups, evaluations=9, store="runs")
    stored = lab.cli("status", "1", "--spec", "--store=runs")["islands"]
    assert [(one["algorithm"], one["count"]) for one in stored] == [
        ("cmaes", 1),
        ("de", 2),
    ]
    auto = ap.minimize(square, X, parallel="auto", workers=2, evaluations=20)
    assert auto.digest == ap.minimize(square, X, parallel=2, evaluations=20).digest


@pytest.mark.parametrize("way", ["here", "workers", "executor", "cluster"])
def test_the_winners_files_are_kept_wherever_it_runs(way: str, lab: Lab) -> None:
    def train(p: Any, trial: ap.Trial) -> Any:
        assert not any(trial.folder.iterdir())
        (trial.folder / "model.txt").write_text(f"{p['x']} {trial.seed}")
        (trial.folder / "log").write_text("")
        return p["x"] ** 2 + trial.seed % 7 / 100

    with ExitStack() as stack:
        place: Any = {"workers": 1} if way == "workers" else {}
        if way == "executor":
            pool = ProcessPoolExecutor(1, get_context("spawn"))
            place = {"executor": stack.enter_context(pool)}
        elif way == "cluster":
            place = lab.cluster()
        noise: Any = {"noisy": True, "validation_episodes": 3}
        result = ap.minimize(train, X, evaluations=20, keep="*.txt", **noise, **place)
    paths = result.files("out")
    assert paths == [Path(f"out/episode-{at}/model.txt") for at in range(3)]
    values, seeds = zip(*(path.read_text().split() for path in paths), strict=True)
    assert (set(values), len(set(seeds))) == ({str(result.best["x"])}, 3)


def test_a_trials_folder_goes_with_its_call_and_its_seed_is_checked_for_luck() -> None:
    folders = []

    def plain(trial: Any, *, other: int = 0) -> Any:
        return square(trial)

    def writes(p: Any, trial: ap.Trial) -> Any:
        folders.append(trial.folder)
        return square(p)

    def lucky(p: Any, trial: ap.Trial) -> Any:
        return square(p) + trial.seed

    assert ap.minimize(plain, X, evaluations=9).stderr == 0
    assert ap.minimize(writes, X, evaluations=9).stderr == 0
    assert folders and not any(map(os.path.exists, folders))
    with pytest.warns(RuntimeWarning, match="may be luck"):
        assert ap.minimize(lucky, X, evaluations=9).stderr is None
    with pytest.raises(TypeError, match="trial.folder"):
        ap.minimize(square, X, keep="*")


@pytest.mark.parametrize("calls", [3, 30])
@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit, NameError])
def test_an_exception_carries_every_finished_call(kind: Any, calls: int) -> None:
    scores: list[float] = []

    def train(p: Any) -> Any:
        if len(scores) == calls:
            raise kind
        scores.append(square(p))
        return scores[-1]

    with warnings.catch_warnings(), pytest.raises(kind) as caught:
        warnings.simplefilter("ignore")
        ap.minimize(train, X, evaluations=100)
    result = caught.value.result
    assert (result.score, square(result.best)) == (min(scores), min(scores))
    assert set(result.frame()["score"].dropna()) == set(scores)


def test_a_secret_that_the_function_does_not_name_stays_here(
    lab: Lab, monkeypatch: pytest.MonkeyPatch
) -> None:
    address, key = os.urandom(8).hex(), os.urandom(8).hex()
    monkeypatch.setenv("DATABASE", address)
    Path("with_secrets.py").write_text(
        "import os\nURL = os.getenv('DATABASE')\nAPI_KEY = None\nAIM = 0"
    )
    monkeypatch.syspath_prepend(".")
    import with_secrets

    with_secrets.API_KEY, with_secrets.AIM = key, 3
    space = {"x": ap.Int(0, 5)}
    result = ap.minimize(
        lambda p: abs(p["x"] - with_secrets.AIM), space, **lab.cluster()
    )
    sent = b"".join(file.read_bytes() for file in Path("served/programs").iterdir())
    assert result.best == {"x": 3} and b"AIM" in sent
    assert address.encode() not in sent and key.encode() not in sent
