"""Repeats the searches behind our own presets, and sets each beside its rival.

Exits with status 1 if a search ends elsewhere, or a preset misses its margin.
"""

import json
import sys
from functools import cache
from pathlib import Path

from scores import evaluate, figure

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner


def is_found_again(binary: str, preset: str) -> bool:
    result = runner.search(
        binary, runner.ROOT / f"examples/tetris/{preset}.toml", "--seed=1"
    )
    kept = json.loads(
        (runner.ROOT / f"common/games/src/tetris/presets/{preset}.json").read_text()
    )
    is_same = bool(result["best"]["genome"] == kept)
    print(
        f"{preset}: {'the same' if is_same else 'differs'}, in {result['cpu_seconds']:.0f} CPU s"
    )
    return is_same


# Several presets share a rival, whose score is the same each time.
@cache
def score(
    binary: str, genome: str, height: int, method: str, episodes: int
) -> runner.Json:
    settings = {"height": height, "method": method, "max_pieces": 10**12}
    if method == "estimated":
        settings["effort"] = 4 * 10**6
    return evaluate(binary, genome, episodes, settings, threads=None)


def main() -> None:
    options = runner.parser(__doc__)
    options.add_argument("--games", type=int, default=20_000, help="at height 10")
    given = options.parse_args()
    verdicts = [
        is_found_again(given.archipel, name)
        for name in ("archipel-10", "archipel-10-v2", "archipel-20", "archipel-20-v2")
    ]

    runner.header(
        "Preset",
        "Rival",
        "Height",
        "Method",
        "Episodes",
        "Lines",
        "The rival's",
        "Ratio",
    )
    for preset, rival, height, method, episodes, margin in [
        ("archipel-10", "dt-10", 10, "played", given.games, 3),
        ("archipel-10-v2", "dt-10", 10, "played", given.games, 5),
        ("archipel-20", "dt-20", 14, "played", 30, 1),
        ("archipel-20", "dt-20", 20, "estimated", 30, 1),
        ("archipel-20-v2", "dt-20", 14, "played", 30, 1),
        ("archipel-20-v2", "dt-20", 20, "estimated", 30, 1),
    ]:
        ours, theirs = (
            score(given.archipel, genome, height, method, episodes)
            for genome in (preset, rival)
        )
        ratio = ours["mean"] / theirs["mean"]
        runner.row(
            preset,
            rival,
            height,
            method,
            episodes,
            figure(ours),
            figure(theirs),
            f"{ratio:.1f}",
        )
        verdicts.append(ratio > margin)
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
