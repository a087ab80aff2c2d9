"""Sorts of lines, beside another build, with the share of their work that is serial."""

from dataclasses import dataclass

from ..report import table
from ..workloads import MB
from .bench import Bench, Sort

# The input is ten times this.
MEMORY = 60 * MB


@dataclass(frozen=True)
class Case:
    name: str
    # What `synthesise` calls the input.
    kind: str
    layout: str


CASES = (
    Case("urls", "urls", "--format lines"),
    Case("intervals", "intervals", "--format lines -k 0:bytes14"),
    Case("intervals-inner-key", "intervals", "--format lines -k 3:bytes11"),
)


def measure(bench: Bench) -> list[str]:
    memory = round(MEMORY * bench.scale)
    rows = []
    for case in bench.chosen_rows(CASES):
        sort = Sort((("synthesise", case.kind, 10 * memory),), case.layout, f"-S {memory}B")
        entries = {
            name: bench.sort_entry(f"{case.name}, {name}", program, sort)
            for name, program in bench.programs().items()
        }
        bench.interleave(list(entries.values()))
        for name, entry in entries.items():
            # The report is that of the first run.
            serial = entry.report["serial_time"] / entry.runs[0].cpu if entry.runs else float("nan")
            rows.append(
                [
                    *(case.name, f"{entry.input_size / MB:.0f}", name),
                    *(f"{entry.wall:.2f}", f"{entry.cpu:.2f}", f"{serial:.1%}"),
                    f"{entry.cpu / entry.wall / bench.threads:.0%}",
                    f"{entry.written / entry.input_size:.2f}",
                ]
            )
    costs = ["Wall, s", "CPU, s", "Serial", "Cores busy", "Written / input"]
    return [table(["Lines", "Input, MB", "Build", *costs], rows)]
