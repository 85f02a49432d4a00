"""Runs the benchmarks, and prints their figures as a Markdown table."""

import argparse
import math
from html import escape
from pathlib import Path

from lab.bench import containers, growth, managers, migration, scale, traffic
from lab.bench.measuring import Figure

BENCHMARKS = {run.__name__: run for run in (
    containers.deploy, containers.single, containers.update, scale.records, traffic.traffic, traffic.ports,
    traffic.encrypted, traffic.relay, traffic.idle, scale.crowd, scale.backend, growth.objects, growth.flows,
    managers.managers, migration.migration)}
LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 400, 300, 24


def rounded(value: float) -> str:
    """To three digits. A count stays whole."""
    if isinstance(value, int):
        return f"{value:,}"
    digits = 2 - math.floor(math.log10(abs(value) or 1))
    return f"{round(value, digits):,.{max(digits, 0)}f}"


def row_of(figure: Figure) -> str:
    cells = [rounded(value) if value is not None else ""
             for value in (figure.shoal, figure.swarm, figure.advantage, figure.plain, figure.hosts)]
    return f"| {figure.work} | {figure.unit} | {' | '.join(cells)} |"


def chart_of(figures: list[Figure]) -> str:
    bars = [(figure.work, figure.advantage) for figure in figures if figure.advantage]
    unit = BAR_WIDTH / max(ratio for _, ratio in bars)
    height = ROW_HEIGHT * (len(bars) + 2)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABEL_WIDTH + BAR_WIDTH + 60}" height="{height}" '
             'font-family="sans-serif" font-size="13">', '<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{LABEL_WIDTH}" y="18">Times as good as Swarm, which is the line</text>']
    for number, (work, ratio) in enumerate(bars, 1):
        top, width = ROW_HEIGHT * number + 8, ratio * unit
        parts += [f'<text x="{LABEL_WIDTH - 8}" y="{top + 13}" text-anchor="end">{escape(work)}</text>',
                  f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.0f}" height="17" fill="#2a7f9e"/>',
                  f'<text x="{LABEL_WIDTH + max(width, unit) + 6:.0f}" y="{top + 13}">{rounded(ratio)}</text>']
    parts.append(f'<path d="M{LABEL_WIDTH + unit:.0f} {ROW_HEIGHT + 2}V{height - 10}" stroke="black"/>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(BENCHMARKS)}")

    print("| Work | Unit | Shoal | Swarm | Times as good | Plain containers | Host to host |")
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    figures = []
    for name in options.names or BENCHMARKS:
        for figure in BENCHMARKS[name]():
            print(row_of(figure), flush=True)
            figures.append(figure)
    if options.chart and not any(figure.advantage for figure in figures):
        parser.error("none of these runs against Swarm, so there is nothing to chart")
    if options.chart:
        options.chart.write_text(chart_of(figures))


main()
