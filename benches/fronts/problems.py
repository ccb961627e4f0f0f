"""An evaluator for pymoo's problems with several objectives. Run as `problems.py NAME`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from pymoo.core.problem import Problem
from pymoo.problems import get_problem

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

ZDT = ["zdt1", "zdt2", "zdt3", "zdt4", "zdt6"]
DTLZ = [f"dtlz{number}" for number in range(1, 8)]
CONSTRAINED = ["welded_beam", "truss2d", "carside", "bnh", "osy", "tnk", "srn"]
MANY = ["dtlz1-5", "dtlz2-5", "dtlz7-5", "dtlz2-8"]
BIOBJECTIVE = [f"biobj-{function}" for function in range(1, 56)]


class Biobjective(Problem):
    """The first instance of a function of COCO's `bbob-biobj`, in ten dimensions."""

    def __init__(self, function: int) -> None:
        import cocoex

        super().__init__(n_var=10, n_obj=2, xl=-5.0, xu=5.0)
        self.suite = cocoex.Suite("bbob-biobj", "instances: 1", "dimensions: 10")
        self.costs = self.suite.get_problem(function - 1)

    def _evaluate(self, x: Any, out: runner.Json, *_: Any, **__: Any) -> None:
        out["F"] = np.array([self.costs(point) for point in x])


def problem_of(name: str) -> Any:
    """A number after the name is that of the objectives, or of COCO's function."""
    kind, _, count = name.partition("-")
    if kind == "biobj":
        return Biobjective(int(count))
    if not count:
        return get_problem(kind)
    return get_problem(kind, n_obj=int(count), n_var=int(count) + 4)


def spec_of(name: str) -> runner.Json:
    problem = problem_of(name)
    bounds = {"min": problem.xl.tolist(), "max": problem.xu.tolist()}
    return {
        "problem": runner.python_problem(
            Path(__file__),
            name,
            objectives={f"f{at}": "minimize" for at in range(problem.n_obj)},
            constraints=problem.n_ieq_constr,
            parameters={"x": bounds},
        )
    }


if __name__ == "__main__":
    played = problem_of(sys.argv[1])
    np.seterr(all="ignore")

    def reply(request: runner.Json) -> runner.Json:
        out: runner.Json = {}
        played._evaluate(np.array([request["parameters"]["x"]]), out)
        return {
            "scores": {f"f{at}": cost for at, cost in enumerate(np.ravel(out["F"]))},
            "constraints": np.ravel(out.get("G", [])).tolist(),
        }

    runner.serve(reply)
