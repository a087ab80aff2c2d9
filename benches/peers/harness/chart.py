"""Draws results: `python -m harness.chart RESULTS.json CHART.svg`."""

import sys
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .results import Results, Series, against_peers

COLOURS = {
    "ours": "#d9480f",
    "baseline": "#f4a582",
    "floor": "#343a40",
    "peer": "#74a9cf",
    "unbudgeted": "#c6dbef",
}
LABELS = {"ours": "typed-extsort", "floor": "copy, no sort"}


def _panel(axes: Axes, name: str, group: list[Series], slots: int) -> None:
    """Wall time against the peers, and CPU time among the shapes."""
    rows = [series for series in group if series.measured]
    if against_peers(group):
        rows.sort(key=lambda series: series.wall)
        labels = [LABELS.get(s.contender, s.contender.replace("crate-", "crate ")) for s in rows]
        values, unit = [series.wall for series in rows], "wall time"
    else:
        labels = [f"{s.workload} {s.contender}".removesuffix(" ours") for s in rows]
        values, unit = [series.cpu for series in rows], "CPU time"
    bars = axes.barh(labels, values, color=[COLOURS[series.role] for series in rows])
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.set_title(f"{name}: {unit}, seconds\n{group[0].description}", loc="left", fontsize=9)
    axes.set_ylim(slots - 0.4, -0.6)
    axes.margins(x=0.12)
    axes.set_xticks([])
    axes.tick_params(length=0)
    for side in ("top", "right", "bottom"):
        axes.spines[side].set_visible(False)


def draw(results: Results, path: Path) -> None:
    groups = {n: group for n, group in results.groups.items() if any(s.measured for s in group)}
    columns = min(2, len(groups))
    rows = -(-len(groups) // columns)
    slots = max(map(len, groups.values()))
    height = 0.8 + 0.24 * slots
    with matplotlib.rc_context({"font.size": 9, "svg.fonttype": "none"}):
        figure = Figure(figsize=(5.6 * columns, height * rows), layout="constrained")
        for index, (name, group) in enumerate(groups.items(), 1):
            _panel(figure.add_subplot(rows, columns, index), name, group, slots)
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    draw(Results.load(Path(sys.argv[1])), Path(sys.argv[2]))
