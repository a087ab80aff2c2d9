"""Markdown tables of medians, and of their ratios."""

import statistics

from .contenders import BACKENDS
from .results import Results, Series, against_peers
from .workloads import MB

COSTS = ["Wall, s", "Range", "Runs", "CPU, s", "Cores busy", "Peak RSS, MB", "Written, MB"]


def markdown(results: Results) -> str:
    parts = [f"{results.machine}; {results.threads} threads; medians, but the floor's fastest run."]
    for name, group in results.groups.items():
        if not any(series.runs for series in group):
            continue
        parts.append(f"### {name}: {group[0].description}")
        measured = [series for series in group if series.measured]
        parts += _peers(measured) if against_peers(group) else [_shapes(group)]
        parts += [f"{s.workload}, {s.contender} failed: {s.error}" for s in group if s.error]
        parts.append(f"{results.disk_rates[name]} {_conditions(group)}")
    return "\n\n".join(filter(None, parts)) + "\n"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _costs(series: Series) -> list[str]:
    walls = [run.wall for run in series.runs]
    return [
        f"{series.wall:.2f}",
        f"{min(walls):.2f} to {max(walls):.2f}",
        str(len(walls)),
        f"{series.cpu:.2f}",
        f"{series.cores_busy:.2f}",
        f"{max(run.peak_rss for run in series.runs) / MB:.0f}",
        f"{statistics.median(run.written for run in series.runs) / MB:.0f}",
    ]


def _peers(group: list[Series]) -> list[str]:
    costs = [
        [f"{series.contender} {series.version}".strip(), *_costs(series), " ".join(series.switches)]
        for series in sorted(group, key=lambda series: series.wall)
    ]
    ratios = [
        [f"{a.contender} / {b.contender}", why, f"{a.wall / b.wall:.2f}", f"{a.cpu / b.cpu:.2f}"]
        for a, b, why in _comparisons(group)
    ]
    return [
        table(["Contender", *COSTS, "Chosen by trial"], costs),
        table(["Ratio", "", "Wall", "CPU"], ratios),
    ]


def _comparisons(group: list[Series]) -> list[tuple[Series, Series, str]]:
    """Each is a numerator, a denominator, and what singles out the peer among them."""
    peers = [series for series in group if series.role == "peer"]
    bypass = [series for series in group if series.contender == "bypass"]
    comparisons = []
    for ours in (series for series in group if series.role == "ours"):
        comparisons += [(ours, s, "") for s in group if s.role in ("baseline", "floor")]
        if ours.contender in BACKENDS:
            comparisons += [(ours, series, "") for series in bypass if series is not ours]
            continue
        if peers:
            comparisons.append((min(peers, key=lambda s: s.wall), ours, "the fastest peer"))
            comparisons.append((ours, min(peers, key=lambda s: s.cpu), "the thriftiest peer"))
        comparisons += [(series, ours, "") for series in group if series.role == "unbudgeted"]
    return comparisons


def _shapes(group: list[Series]) -> str:
    first = group[0].workload
    cpu_of_first = {s.contender: s.cpu for s in group if s.workload == first and s.measured}
    rows = []
    for series in (series for series in group if series.measured):
        cpu = cpu_of_first.get(series.contender)
        ratio = f"{series.cpu / cpu:.2f}" if cpu else ""
        rows.append([series.workload, series.contender, *_costs(series), ratio])
    return table(["Input", "Contender", *COSTS, f"CPU over {first}"], rows)


def _conditions(group: list[Series]) -> str:
    runs = [run for series in group for run in series.runs]
    others = statistics.median(max(0, run.machine_cpu - run.cpu) / run.wall for run in runs)
    return (
        f"{sum(run.validated for run in runs)} of {len(runs)} outputs validated. "
        f"Load up to {max(run.load for run in runs):.1f}; "
        f"{others:.2f} cores busy outside the contender; "
        f"disk up to {max(run.disk_fullness for run in runs):.0%} full."
    )
