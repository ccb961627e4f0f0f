"""Runs Archipel or a peer on one BBOB problem, and returns the evaluations that each target took."""

import argparse
import json
import sys
from pathlib import Path

from peers import PEERS, run_peer
from referee import TARGETS, Referee, Task

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner


def run_archipel(binary: str, solver: str, task: Task, budget: int) -> list[int]:
    """The solver is "defaults", "parallel-N" or an algorithm."""
    script, referee = Path(__file__).with_name("referee.py"), Referee(task)
    with runner.Lab(binary) as lab:
        hits = lab.folder / "hits.json"
        spec = (runner.width(solver) or runner.islands(solver)) | {
            "seed": task.instance,
            "problem": runner.python_problem(
                script, hits, *task, parameters=referee.parameters()
            ),
            "evaluation": {"record": "none"},
            "stop": {"evaluations": budget, "target": referee.optimum + TARGETS[-1]},
        }
        # With one thread there is one referee, which sees every evaluation.
        result = lab.run(spec, threads=1)
        if result["failures"] > 0:
            sys.exit(f"{solver} failed on {task}: {result['recent_failures']}")
        return list(json.loads(hits.read_text()))


def measure(
    options: argparse.Namespace, solver: str, task: Task, budget: int
) -> list[int]:
    def run() -> list[int]:
        if solver in PEERS:
            return run_peer(solver, task, budget)
        return run_archipel(options.archipel, solver, task, budget)

    name = f"{solver}/{'-'.join(map(str, task))}-{budget}"
    return list(runner.cached(options.cache, name, run))
