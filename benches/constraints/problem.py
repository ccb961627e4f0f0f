"""One of pymoo's G problems, which notes when it is first solved.

Run as `problem.py FILE NUMBER`, it is an evaluator for Archipel and writes that evaluation to FILE.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pymoo.problems import get_problem

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

# As in the CEC 2006 contest, both for an equality and for the score.
TOLERANCE = 1e-4


class Problem:
    def __init__(self, number: int) -> None:
        self.problem = get_problem(f"g{number}")
        self.optimum = float(self.problem.pareto_front().min())
        self.evaluations = 0
        self.solved_at: int | None = None

    def settings(self) -> runner.Json:
        """As a spec's `problem` table has them."""
        low, high = (bounds.tolist() for bounds in self.problem.bounds())
        return {
            "parameters": {"x": {"min": low, "max": high}},
            "constraints": self.problem.n_ieq_constr,
            "equalities": self.problem.n_eq_constr,
            "tolerance": TOLERANCE,
        }

    def reply(self, point: Sequence[float]) -> runner.Json:
        with np.errstate(all="ignore"):
            f, g, h = self.problem.evaluate(
                np.array(point), return_values_of=["F", "G", "H"]
            )
        self.evaluations += 1
        is_feasible = all(g <= 0) and all(abs(h) <= TOLERANCE)
        if is_feasible and f[0] <= self.optimum + TOLERANCE and not self.solved_at:
            self.solved_at = self.evaluations
        return {"score": f[0], "constraints": g.tolist(), "equalities": h.tolist()}


if __name__ == "__main__":
    record, problem = Path(sys.argv[1]), Problem(int(sys.argv[2]))

    def reply(request: runner.Json) -> runner.Json:
        answer = problem.reply(request["parameters"]["x"])
        if problem.solved_at == problem.evaluations:
            record.write_text(str(problem.solved_at))
        return answer

    runner.serve(reply)
