#!/usr/bin/env python3
"""Draw the rows that benches/peers prints, from standard input, as an SVG bar chart of ratios."""

import sys
from html import escape

LABELS, SCALE, ROW, TOP = 140, 56, 20, 56  # pixels: label column, one unit of ratio, row, heading
COLOURS = {"decode": "#2a78d6", "encode": "#1baf7a", "session": "#eb6834", "match": "#8a63d2"}


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def chart(rows: list[list[str]]) -> str:
    longest = int(max(float(row[4]) for row in rows)) + 1
    width, bottom = LABELS + longest * SCALE + 210, TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 12}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(LABELS, 20, "How many times as fast as the fastest peer"),
    ]
    for ratio in range(1, longest + 1):
        x, shade = LABELS + ratio * SCALE, "#888" if ratio == 1 else "#e4e4e4"
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{shade}"/>')
        parts.append(text(x, TOP - 10, f"{ratio}x", "middle"))
    for index, (name, _, peer, _, ratio_text) in enumerate(rows):
        y, length = TOP + ROW * index, float(ratio_text) * SCALE
        colour = COLOURS[name.split("-")[0]]
        parts.append(text(LABELS - 8, y + 12, name, "end"))
        parts.append(f'<rect x="{LABELS}" y="{y + 1}" width="{length:.0f}" height="14" fill="{colour}"/>')
        parts.append(text(LABELS + length + 6, y + 12, f"{float(ratio_text):.1f}x {peer}"))
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(chart([line.split("\t") for line in sys.stdin.read().splitlines()]))
