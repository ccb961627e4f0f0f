"""The default search for an ordering, on a TSPLIB file, through the tour example's evaluator.

    python3 benches/tour.py berlin52.tsp 7542

Exits with status 1 unless most seeds find a tour of the given length.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

EVALUATOR = Path(__file__).resolve().parents[1] / "examples/tour/tour.py"
FRUGAL = 2_000


def search(options: argparse.Namespace, seed: int, budget: int) -> tuple[float, int]:
    """The best tour's length, and the evaluations spent."""
    rows = options.file.read_text().splitlines()
    cities = sum(row.strip()[:1].isdigit() for row in rows)
    command = [sys.executable, str(EVALUATOR), str(options.file.resolve())]
    with tempfile.TemporaryDirectory() as store:
        spec = Path(store, "tour.toml")
        spec.write_text(f"""
            seed = {seed}
            evaluation.record = "none"
            stop = {{ target = {options.shortest}, evaluations = {budget} }}
            [problem]
            kind = "command"
            command = {json.dumps(command)}
            files = []
            parameters.route = {{ permutation = {cities} }}
        """)
        arguments = ["run", str(spec), "--threads", "1", "--store", store, "--json"]
        done = subprocess.run(
            [options.archipel, *arguments], capture_output=True, text=True, check=False
        )
    if done.returncode != 0:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    return result["best"]["validation"]["mean"], result["evaluations"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="of type EUC_2D")
    parser.add_argument("shortest", type=int, help="the best known tour's length")
    parser.add_argument("--archipel", default="target/release/archipel")
    parser.add_argument("--evaluations", type=int, default=500_000)
    parser.add_argument("--seeds", type=int, default=15)
    options = parser.parse_args()
    seeds = range(1, options.seeds + 1)
    early = median(search(options, seed, FRUGAL)[0] for seed in seeds)
    print(f"Median tour after {FRUGAL:,} evaluations: {early:,.0f}")
    ends = [search(options, seed, options.evaluations) for seed in seeds]
    costs = [spent if tour <= options.shortest else math.inf for tour, spent in ends]
    found = sum(cost < math.inf for cost in costs)
    print(f"Seeds that found {options.shortest:,}: {found} of {len(seeds)}")
    print(f"Median evaluations to it: {median(costs):,.0f}")
    print(f"Longest final tour: {max(ends)[0]:,.0f}")
    return 0 if median(costs) < math.inf else 1


if __name__ == "__main__":
    sys.exit(main())
