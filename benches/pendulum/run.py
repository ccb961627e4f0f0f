"""Archipel beside pycma at training a controller from zeros. See docs/search-quality.md.

Exits with status 1 if the defaults solve it on fewer seeds than pycma.
"""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import gymnasium
from pendulum import STEPS, WEIGHTS, controller, reward

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

EPISODES = 20_000
SEEDS = range(1, 11)
SPREAD = 0.5
# A controller that swings up and holds scores from -150 to -250, and one that does nothing about -1,200.
SOLVED = -250


def judge(weights: Sequence[float]) -> float:
    """The mean reward of 100 episodes in Gymnasium itself."""
    task, act, total = gymnasium.make("Pendulum-v1"), controller(weights), 0.0
    for seed in range(100):
        seen, _ = task.reset(seed=seed)
        for _ in range(STEPS):
            seen, gain, *_ = task.step([act(*seen)])
            total += float(gain)
    return total / 100


def pycma(seed: int) -> list[float]:
    """A generation shares its episode, as Archipel's does. The answer is the mean."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    options = {"seed": seed, "verbose": -9}
    search = cma.CMAEvolutionStrategy([0.0] * WEIGHTS, SPREAD, options)
    while search.countevals < EPISODES:
        nets, episode = search.ask(), seed * EPISODES + search.countiter
        search.tell(nets, [-reward(net, episode) for net in nets])
    return list(search.result.xfavorite)


def archipel(binary: str, seed: int) -> list[float]:
    problem = runner.python_problem(
        Path(__file__).with_name("pendulum.py"),
        goal="maximize",
        noisy=True,
        parameters={"net": {"length": WEIGHTS, "start": 0.0, "spread": SPREAD}},
    )
    spec = {
        "seed": seed,
        "problem": problem,
        "evaluation": {"record": "none"},
        "stop": {"evaluations": EPISODES},
    }
    result = runner.search(binary, spec)
    if result["episodes"] > 1.02 * EPISODES:
        sys.exit(f"Archipel played {result['episodes']} episodes, not {EPISODES}")
    return list(result["best"]["genome"]["net"])


def main() -> int:
    options = runner.comparison_parser(__doc__, ["defaults", "pycma"]).parse_args()

    def measure(solver: str, seed: int) -> float:
        def run() -> float:
            is_peer = solver == "pycma"
            return judge(pycma(seed) if is_peer else archipel(options.archipel, seed))

        return float(runner.cached(options.cache, f"{solver}/pendulum-{seed}", run))

    runner.header("Solver", "Seeds solved", "Mean reward")
    solved = {}
    for solver in options.solvers:
        rewards = [measure(solver, seed) for seed in SEEDS]
        solved[solver] = sum(one >= SOLVED for one in rewards)
        figure = runner.mean_and_error(rewards, 0)
        runner.row(solver, f"{solved[solver]} of {len(SEEDS)}", figure)
    return int(solved.get("defaults", len(SEEDS)) < solved.get("pycma", 0))


if __name__ == "__main__":
    sys.exit(main())
