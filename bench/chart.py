"""Draws docs/performance.svg from the throughput, cluster and memory results in bench.json."""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from cluster import PosternCluster
from scenarios import IDLE_MEMORY
from subjects import Nginx, Outpost, Postern
from trial import CPU, RATE

WIDTH, MARGIN, BARS_LEFT, LONGEST_BAR = 720, 20, 190, 445
ROW, BAR, HEADING = 26, 18, 42

# It has a background of its own, since a page's theme need not be the one that the browser prefers.
STYLE = """
svg { font: 14px system-ui, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 }
.heading { font-weight: 600 }
.note { fill: #59636e; font-size: 12px; font-weight: 400 }
.ours { fill: #0969da }
.peer { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  svg { fill: #f0f6fc }
  .card { fill: #0d1117; stroke: #3d444d }
  .note { fill: #9198a1 }
  .ours { fill: #4493f8 }
  .peer { fill: #656c76 }
}
"""

Results = dict[str, dict[str, Any]]  # By scenario.


@dataclass(frozen=True)
class Bar:
    subject: str
    label: str
    style: str
    load_scenario: str  # The one that measures it at full load.


@dataclass(frozen=True)
class Panel:
    figure: str
    heading: str
    note: str
    scenario: str = ""  # Each bar's load scenario, if empty.


BARS = [
    Bar(Postern.name, "Postern, embedded", "ours", "throughput"),
    Bar(PosternCluster.name, "Postern, cluster", "ours", "cluster"),
    Bar(Outpost.name, "Outpost", "peer", "throughput"),
    Bar(Nginx.name, "nginx, only proxying", "peer", "throughput"),
]
PANELS = [
    Panel(RATE, "Events delivered a second", "higher is better"),
    Panel(CPU, "CPU µs per event", "with services; lower is better"),
    Panel(IDLE_MEMORY, "Idle memory in MB", "PSS, with services; lower is better", "memory"),
]


def _median(results: Results, panel: Panel, bar: Bar) -> float:
    scenario = panel.scenario or bar.load_scenario
    if scenario in results and (error := results[scenario]["error"]):
        sys.exit(f"The last run of {scenario} went wrong: {error}")
    try:
        return float(statistics.median(results[scenario]["figures"][panel.figure][bar.subject]))
    except KeyError:
        sys.exit(f"There is no figure for {bar.subject}: run the {scenario} scenario with it.")


def _draw_panel(results: Results, panel: Panel, top: int) -> list[str]:
    values = [_median(results, panel, bar) for bar in BARS]
    lines = [
        f'<text class="heading" x="{MARGIN}" y="{top + HEADING - 12}">{panel.heading}'
        f'<tspan class="note" dx="10">{panel.note}</tspan></text>'
    ]
    for row, (bar, value) in enumerate(zip(BARS, values, strict=True)):
        y, length = top + HEADING + row * ROW, round(LONGEST_BAR * value / max(values), 1)
        lines += [
            f'<text x="{MARGIN}" y="{y + 14}">{bar.label}</text>',
            f'<rect class="{bar.style}" x="{BARS_LEFT}" y="{y}" width="{length}" height="{BAR}"/>',
            f'<text x="{BARS_LEFT + length + 8:g}" y="{y + 14}">{value:,.0f}</text>',
        ]
    return lines


def draw(results: Results) -> str:
    step = HEADING + len(BARS) * ROW
    panels = [line for n, p in enumerate(PANELS) for line in _draw_panel(results, p, n * step)]
    height = len(PANELS) * step + HEADING
    throughput = results["throughput"]
    hardware = throughput["machine"].partition(", Linux")[0]
    caption = escape(f"{throughput['description']}; {hardware}")
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{height}"'
            f' viewBox="0 0 {WIDTH} {height}">',
            "<title>Rate, CPU per event and idle memory of Postern, Outpost and nginx</title>",
            f"<style>{STYLE}</style>",
            f'<rect class="card" x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>',
            *panels,
            f'<text class="note" x="{MARGIN}" y="{height - 16}">{caption}</text>',
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default="build/bench.json")
    parser.add_argument("--output", type=Path, default="docs/performance.svg")
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text())["results"]
    arguments.output.write_text(draw({result["scenario"]: result for result in results}))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
