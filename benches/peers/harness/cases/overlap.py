"""How well each phase overlaps the cores and a simulated disk."""

from dataclasses import dataclass

from ..report import table
from ..tools import Command, output_of
from ..workloads import MB
from .bench import Bench

# The budget is a tenth of this.
INPUT_SIZE = 600 * MB


@dataclass(frozen=True)
class Case:
    name: str
    # The recipe of the input, in which `{}` stands for its size over `unit`.
    recipe: str
    unit: int
    layout: str


CASES = (
    Case("B", "gen --ascii {}", 100, "--format gensort"),
    Case("C", "generate random {} 8", 8, "--record-size 8 -k 0:u64le"),
    Case("E", "gen {}", 100, "--format gensort"),
    Case("F", "synthesise ticks {}", 32, "--record-size 32 -k 0:bytes8 -k 8:i64le"),
    Case("urls", "synthesise urls {}", 1, "--format lines"),
)


def measure(bench: Bench) -> list[str]:
    rows = []
    for case in bench.chosen_rows(CASES):
        amount = round(INPUT_SIZE * bench.scale / case.unit)
        inputs = bench.files(tuple(case.recipe.format(amount).split()))
        means = ["--threads", str(bench.threads), "--rounds", str(bench.rounds)]
        command: Command = [bench.tools.overlap, *inputs, *case.layout.split(), *means]
        rows += [[case.name, *line.split()] for line in output_of(command).splitlines()]
    rates = ["At half that rate", "At that rate", "At twice that rate"]
    return [table(["Workload", "Phase", "Unthrottled, s", "Equal rate, MB/s", *rates], rows)]
