"""Markdown tables of medians, and the ratios that the targets are about."""

import statistics

from .results import Results, Series, against_peers
from .workloads import MB

COSTS = ["Wall, s", "Range", "Runs", "CPU, s", "Peak RSS, MB"]


def markdown(results: Results) -> str:
    parts = [f"{results.machine}; {results.threads} threads; medians."]
    for name, group in results.groups.items():
        if not any(series.runs for series in group):
            continue
        parts.append(f"### {name}: {group[0].description}")
        measured = [series for series in group if series.measured]
        parts += _peers(measured) if against_peers(group) else [_baseline(group)]
        parts += [f"{s.workload}, {s.contender} failed: {s.error}" for s in group if s.error]
        parts.append(_conditions(group))
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _costs(series: Series) -> list[str]:
    walls = [run.wall for run in series.runs]
    return [
        f"{series.wall:.2f}",
        f"{min(walls):.2f} to {max(walls):.2f}",
        str(len(walls)),
        f"{series.cpu:.2f}",
        f"{max(run.peak_rss for run in series.runs) / MB:.0f}",
    ]


def _verdict(ratio: float, target: float | None, at_most: bool) -> list[str]:
    if target is None:
        return [f"{ratio:.2f}", "", ""]
    met = ratio <= target if at_most else ratio >= target
    bound = f"at {'most' if at_most else 'least'} {target:.3g}"
    return [f"{ratio:.2f}", bound, "met" if met else "**missed**"]


def _peers(group: list[Series]) -> list[str]:
    floor = next((series for series in group if series.role == "floor"), None)
    peers = [series for series in group if series.role == "peer"]
    costs = []
    for series in sorted(group, key=lambda series: series.wall):
        over_floor = f"{series.wall / floor.wall:.2f}" if floor else ""
        name = f"{series.contender} {series.version}".strip()
        costs.append([name, *_costs(series), over_floor, " ".join(series.switches)])

    ratios = []
    for ours in (series for series in group if series.role == "ours"):
        name, targets = ours.contender, ours.targets
        if floor:
            verdict = _verdict(ours.wall / floor.wall, targets.most_over_floor, True)
            ratios.append([f"Wall, {name} / floor", *verdict])
        if peers:
            peer = min(peers, key=lambda series: series.wall)
            verdict = _verdict(peer.wall / ours.wall, targets.least_lead_over_peers, False)
            ratios.append([f"Wall, fastest peer ({peer.contender}) / {name}", *verdict])
            peer = min(peers, key=lambda series: series.cpu)
            verdict = _verdict(ours.cpu / peer.cpu, targets.most_cpu_of_peers, True)
            ratios.append([f"CPU, {name} / thriftiest peer ({peer.contender})", *verdict])
        for gnu in (series for series in group if series.role == "unbudgeted"):
            verdict = _verdict(gnu.wall / ours.wall, targets.least_lead_over_gnu_defaults, False)
            ratios.append([f"Wall, {gnu.contender} / {name}", *verdict])
    return [
        _table(["Contender", *COSTS, "Over the floor", "Chosen by trial"], costs),
        _table(["Ratio", "Measured", "Target", ""], ratios),
    ]


def _baseline(group: list[Series]) -> str:
    first = group[0].workload
    baselines = {s.contender: s.cpu for s in group if s.workload == first and s.measured}
    rows = []
    for series in (series for series in group if series.measured):
        verdict = ["", "", ""]
        if baseline := baselines.get(series.contender):
            verdict = _verdict(series.cpu / baseline, series.targets.most_cpu_over_baseline, True)
        rows.append([series.workload, series.contender, *_costs(series), *verdict])
    return _table(["Input", "Contender", *COSTS, f"CPU over {first}", "Target", ""], rows)


def _conditions(group: list[Series]) -> str:
    runs = [run for series in group for run in series.runs]
    others = statistics.median(max(0, run.machine_cpu - run.cpu) / run.wall for run in runs)
    return (
        f"{sum(run.validated for run in runs)} of {len(runs)} outputs validated. "
        f"Load up to {max(run.load for run in runs):.1f}; "
        f"{others:.2f} cores busy outside the contender; "
        f"disk up to {max(run.disk_fullness for run in runs):.0%} full."
    )
