"""The default search for an ordering, on a TSPLIB file, through the tour example's evaluator.

    python3 benches/tour.py berlin52.tsp 7542

Exits with status 1 unless most seeds find a tour of the given length.
"""

import argparse
import math
import sys
from pathlib import Path
from statistics import median

import runner

EVALUATOR = runner.ROOT / "examples/tour/tour.py"
FRUGAL = 2_000


def tour_of(options: argparse.Namespace, seed: int, budget: int) -> tuple[float, int]:
    """The best tour's length, and the evaluations spent."""
    rows = options.file.read_text().splitlines()
    cities = sum(row.strip()[:1].isdigit() for row in rows)
    parameters = {"route": {"permutation": cities}}
    spec = {
        "seed": seed,
        "problem": runner.python_problem(
            EVALUATOR, options.file.resolve(), parameters=parameters
        ),
        "islands": [{"algorithm": "sa", "population": 8}],
        "evaluation": {"record": "none"},
        "stop": {"target": options.shortest, "evaluations": budget},
    }
    result = runner.search(options.archipel, spec)
    return result["best"]["validation"]["mean"], result["evaluations"]


def main() -> int:
    parser = runner.parser(__doc__)
    parser.add_argument("file", type=Path, help="of type EUC_2D")
    parser.add_argument("shortest", type=int, help="the best known tour's length")
    parser.add_argument("--evaluations", type=int, default=500_000)
    parser.add_argument("--seeds", type=int, default=15)
    options = parser.parse_args()
    seeds = range(1, options.seeds + 1)
    early = median(tour_of(options, seed, FRUGAL)[0] for seed in seeds)
    print(f"Median tour after {FRUGAL:,} evaluations: {early:,.0f}")
    ends = [tour_of(options, seed, options.evaluations) for seed in seeds]
    costs = [spent if tour <= options.shortest else math.inf for tour, spent in ends]
    found = sum(cost < math.inf for cost in costs)
    print(f"Seeds that found {options.shortest:,}: {found} of {len(seeds)}")
    print(f"Median evaluations to it: {median(costs):,.0f}")
    print(f"Longest final tour: {max(ends)[0]:,.0f}")
    return 0 if median(costs) < math.inf else 1


if __name__ == "__main__":
    sys.exit(main())
