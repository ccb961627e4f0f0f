"""Estimated mean games beside played ones.

Exits with status 1 if a pair differs by more than three standard errors.
"""

import math
import sys
from pathlib import Path

from scores import evaluate, figure

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

PRESETS = ["dellacherie", "el-tetris", "dt-10"]
GAMES_BY_HEIGHT = {10: 1000, 12: 300, 14: 100}


def main() -> None:
    binary = runner.parser(__doc__).parse_args().archipel
    runner.header(
        "Preset", "Height", "Played", "Estimated", "Difference, in standard errors"
    )
    differences = []
    for preset in PRESETS:
        for height, games in GAMES_BY_HEIGHT.items():
            played = evaluate(binary, preset, games, {"height": height})
            estimated = evaluate(
                binary,
                preset,
                20,
                {"height": height, "method": "estimated", "effort": 100_000},
            )
            error = math.hypot(played["stderr"], estimated["stderr"])
            differences.append((estimated["mean"] - played["mean"]) / error)
            runner.row(
                f"`{preset}`",
                height,
                figure(played),
                figure(estimated),
                f"{differences[-1]:+.1f}",
            )
    sys.exit(max(map(abs, differences)) > 3)


if __name__ == "__main__":
    main()
