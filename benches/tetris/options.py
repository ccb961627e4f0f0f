"""What known pieces, tucks and the bag are worth to `dt-10`, on a board low enough to play out."""

import sys
from pathlib import Path

from scores import evaluate, figure

sys.path.append(str(Path(__file__).resolve().parents[1]))
import runner

OPTIONS: list[tuple[dict[str, object], int]] = [
    ({}, 4000),
    ({"moves": "tuck"}, 2000),
    ({"randomizer": "bag"}, 1000),
    ({"lookahead": 1, "beam": 2}, 500),
    ({"lookahead": 1}, 400),
    ({"lookahead": 1, "beam": 34}, 200),
    ({"lookahead": 2}, 50),
]


def main() -> None:
    binary = runner.parser(__doc__).parse_args().archipel
    runner.header("Settings", "Games", "Lines", "CPU µs a piece")
    for settings, games in OPTIONS:
        result = evaluate(binary, "dt-10", games, {"height": 6, **settings})
        name = (
            ", ".join(f"`{key}={value}`" for key, value in settings.items())
            or "The defaults"
        )
        runner.row(
            name,
            games,
            figure(result),
            f"{1e6 * result['cpu_seconds'] / result['steps']:.1f}",
        )


if __name__ == "__main__":
    main()
