#!/usr/bin/env python3
"""Draws docs/performance.svg from the rows of docs/performance.md that state a speed-up."""

import math
import re
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).resolve().parent.parent / "docs"
# | `id` | our time | peer | its time | speed-up |
ROW_PATTERN = re.compile(
    r"^\| `(\S+)` \| [\d,.]+ \| ([^|]+) \| [\d,.]+ \| \**([\d.]+)x", re.MULTILINE
)
# In pixels.
ORIGIN_X, DOUBLING_WIDTH, LINE_HEIGHT = 380, 85, 17


def compute_x(speed_up: float) -> float:
    """Returns the horizontal position of `speed_up` on the logarithmic axis."""
    return ORIGIN_X + DOUBLING_WIDTH * math.log2(speed_up)


def render_chart(rows: list[tuple[str, str, str]]) -> str:
    """Returns an SVG bar chart of `rows`, each a case id, a peer and a speed-up."""
    height = LINE_HEIGHT * (len(rows) + 3)
    elements = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="960" height="{height}" '
            'font-family="sans-serif" font-size="12">'
        ),
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for tick in (0.5, 1, 2, 4, 8, 16, 32):
        x, stroke = compute_x(tick), "#333" if tick == 1 else "#ddd"
        top, bottom = 1.5 * LINE_HEIGHT, height - LINE_HEIGHT / 2
        elements += [
            f'<path d="M{x} {top}V{bottom}" stroke="{stroke}"/>',
            f'<text x="{x}" y="{LINE_HEIGHT}" text-anchor="middle">{tick}x</text>',
        ]
    for index, (case_id, peer, speed_up) in enumerate(rows):
        y = LINE_HEIGHT * (index + 2)
        start, end = sorted((ORIGIN_X, compute_x(float(speed_up))))
        fill = "#2b6cb0" if float(speed_up) >= 1 else "#c53030"
        elements += [
            f'<text x="8" y="{y + 11}">{case_id}</text>',
            (
                f'<rect x="{start:.1f}" y="{y + 1}" width="{end - start:.1f}" '
                f'height="{LINE_HEIGHT - 4}" fill="{fill}"/>'
            ),
            f'<text x="{end + 5:.1f}" y="{y + 11}">{speed_up}x {peer}</text>',
        ]
    return "\n".join([*elements, "</svg>\n"])


if __name__ == "__main__":
    table_rows = ROW_PATTERN.findall((DOCS_DIRECTORY / "performance.md").read_text())
    (DOCS_DIRECTORY / "performance.svg").write_text(render_chart(table_rows))
