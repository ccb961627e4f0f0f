"""The chart of docs/width.md."""

import math
from collections.abc import Mapping, Sequence

COLOURS = ["#2563eb", "#d97706", "#059669", "#9333ea"]
LEFT, RIGHT, TOP, BOTTOM = 64, 500, 20, 320


def speedups(
    widths: Sequence[int], curves: Mapping[str, Sequence[tuple[float, float]]]
) -> str:
    """Each curve has a speed-up for each width, with the standard error of its logarithm."""
    most = 2 ** math.ceil(
        math.log2(max(y * math.exp(e) for c in curves.values() for y, e in c))
    )

    def x(width: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(
            width / widths[0], widths[-1] / widths[0]
        )

    def y(speedup: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * math.log(max(speedup, 1), most)

    def text(
        left: float, top: float, words: str, more: str = 'text-anchor="middle"'
    ) -> str:
        return f'<text x="{left:.0f}" y="{top:.0f}" {more}>{words}</text>'

    parts = ['<rect width="620" height="370" fill="#fff"/>']
    for tick in (2**power for power in range(int(math.log2(most)) + 1)):
        parts.append(f'<path d="M{LEFT} {y(tick):.0f}H{RIGHT}" stroke="#e5e7eb"/>')
        parts.append(text(LEFT - 8, y(tick) + 4, f"{tick}×", 'text-anchor="end"'))
    parts += [text(x(width), BOTTOM + 18, f"{width:,}") for width in widths]
    parts.append(text((LEFT + RIGHT) / 2, BOTTOM + 40, "parallel"))
    turned = 'text-anchor="middle" transform="rotate(-90)"'
    parts.append(text(-(TOP + BOTTOM) / 2, 16, f"sooner than at {widths[0]}", turned))
    label = -math.inf
    by_end = sorted(curves.items(), key=lambda item: -item[1][-1][0])
    for (name, curve), colour in zip(by_end, COLOURS, strict=True):
        points = list(zip(map(x, widths), curve, strict=True))
        line = "M" + "L".join(f"{at:.0f} {y(mean):.0f}" for at, (mean, _) in points)
        for at, (mean, error) in points:
            line += f"M{at:.0f} {y(mean * math.exp(error)):.0f}V{y(mean / math.exp(error)):.0f}"
        parts.append(
            f'<path d="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        label = max(label + 15, y(curve[-1][0]) + 4)
        parts.append(text(RIGHT + 10, label, name, f'fill="{colour}"'))
    head = 'viewBox="0 0 620 370" width="620" font-family="sans-serif" font-size="13" fill="#374151"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {head}>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
