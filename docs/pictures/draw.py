"""Draws the manual's pictures as SVG, on standard output.

draw.py timeline FILE    the start of a timeline that kernelbind wrote
draw.py launches FILE    the launch cases in the output of `run.sh bench`
"""

import json
import sys
from html import escape
from pathlib import Path

WIDTH, MARGIN = 900, 130
COLOURS = ["#3b7dd8", "#e08a2e", "#3fa46a", "#9467bd", "#8c8c8c"]
ARROW = (
    '<marker id="head" markerWidth="7" markerHeight="7" refX="7" refY="3.5" orient="auto">'
    '<path d="M0 0L7 3.5L0 7z"/></marker>'
)


def text(x: float, y: float, words: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}" stroke="white"/>'


def line(start: tuple[float, float], end: tuple[float, float], style: str) -> str:
    path = f"M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}"
    return f'<path d="{path}" stroke="black" {style}/>'


def legend(names: list[str], y: float) -> list[str]:
    step = (WIDTH - MARGIN) / max(len(names), 4)
    return [
        box(MARGIN + index * step, y - 11, 12, 12, COLOURS[index])
        + text(MARGIN + index * step + 17, y, name)
        for index, name in enumerate(names)
    ]


def picture(height: float, parts: list[str]) -> str:
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
        ' font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, box(0, 0, WIDTH, height, "white"), *parts, "</svg>"])


def timeline(source: str) -> str:
    events = json.loads(source)["traceEvents"]
    operations = [event for event in events if event["ph"] == "X"]
    until = max(event["ts"] + event["dur"] for event in operations) / 4
    shown = [event for event in operations if event["ts"] + event["dur"] <= until]
    shown = [event for event in shown if event["name"] != "zeros"]
    rows = sorted({event["tid"] for event in shown})
    names = list(dict.fromkeys(event["name"] for event in shown))
    scale = (WIDTH - MARGIN - 20) / until

    def place(time: float, row: int) -> tuple[float, float]:
        return MARGIN + time * scale, 20 + 70 * rows.index(row)

    parts = [ARROW, *(text(20, place(0, row)[1] + 20, f"stream {row}") for row in rows)]
    for event in shown:
        x, y = place(event["ts"], event["tid"])
        colour = COLOURS[names.index(event["name"])]
        parts.append(box(x, y, max(event["dur"] * scale, 2), 30, colour))
    tails = {event["id"]: event for event in events if event["ph"] == "s"}
    for head in (event for event in events if event["ph"] == "f" and event["ts"] <= until):
        tail = tails[head["id"]]
        (x1, y1), (x2, y2) = place(tail["ts"], tail["tid"]), place(head["ts"], head["tid"])
        ends = ((x1, y1 + 30), (x2, y2)) if y1 < y2 else ((x1, y1), (x2, y2 + 30))
        parts.append(line(*ends, 'stroke-width="0.8" marker-end="url(#head)"'))
    bottom = 70 * len(rows)
    ticks = range(0, int(until * 0.95), 500)
    parts += [text(MARGIN + tick * scale, bottom + 5, f"{tick} µs") for tick in ticks]
    return picture(bottom + 50, parts + legend([n.replace("`", "") for n in names], bottom + 35))


def launches(source: str) -> str:
    rows = (row.split() for row in source.splitlines() if not row.startswith("#"))
    ratios = {row[0]: float(row[3]) for row in rows if len(row) == 4}
    cases = ["launch-3", "launch-8", "launch-3-multi", "launch-8-multi", "handoff"]
    peers = {"kernelbind": "", "cudarc": "@cudarc", "cudarc, untracked": "@cudarc-untracked"}
    most = max(ratios.get(case + peer, 0) for case in cases for peer in peers.values())
    scale = (WIDTH - MARGIN - 60) / most
    parts = [text(MARGIN, 20, "host time of a launch, over that of bare driver calls")]
    for row, case in enumerate(cases):
        parts.append(text(10, 63 + 60 * row, case))
        for index, peer in enumerate(peers.values()):
            if ratio := ratios.get(case + peer):
                y = 35 + 60 * row + 16 * index
                parts.append(box(MARGIN, y, ratio * scale, 16, COLOURS[index]))
                parts.append(text(MARGIN + max(ratio, 1) * scale + 8, y + 13, f"{ratio:.2f}"))
    parts.append(line((MARGIN + scale, 30), (MARGIN + scale, 330), 'stroke-dasharray="4"'))
    return picture(365, parts + legend(list(peers), 352))


if __name__ == "__main__":
    DRAWERS = {"timeline": timeline, "launches": launches}
    if len(sys.argv) != 3 or sys.argv[1] not in DRAWERS:
        sys.exit(__doc__)
    print(DRAWERS[sys.argv[1]](Path(sys.argv[2]).read_text()))
