"""The default effort and a fixed million pieces, beside far longer estimates.

Exits with status 1 if the default differs from those by more than three standard errors.
"""

import math
import sys
from pathlib import Path

from scores import evaluate, figure

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner


def main() -> None:
    options = runner.parser(__doc__)
    options.add_argument("--preset", default="archipel-20")
    given = options.parse_args()
    rules = {"height": 20, "method": "estimated"}
    runner.header("Effort", "Episodes", "Million pieces an episode", "Lines")
    results = []
    for effort, episodes in (10**6, 100), (None, 30), (3 * 10**7, 8):
        settings = rules | ({"effort": effort} if effort else {})
        result = evaluate(given.archipel, given.preset, episodes, settings)
        pieces = f"{result['steps'] / episodes / 1e6:.1f}"
        runner.row(effort or "The default", episodes, pieces, figure(result))
        results.append(result)
    _, default, long = results
    error = math.hypot(default["stderr"], long["stderr"])
    sys.exit(abs(default["mean"] - long["mean"]) > 3 * error)


if __name__ == "__main__":
    main()
