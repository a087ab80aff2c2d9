"""The bytes that a sort writes, by the kernel's count, over the size of its input."""

from dataclasses import dataclass

from .. import BenchError
from ..report import table
from .bench import Bench, Recipe, Sort

MIB = 2**20
GENSORT = "--format gensort"
U64 = "--record-size 8 -k 0:u64le"


@dataclass(frozen=True)
class Case:
    name: str
    memory: int
    input: Recipe
    layout: str
    flags: str = ""


def _cases(scale: float) -> list[Case]:
    small = round(32 * MIB * scale)
    large = 2 * small

    def records(memory: int, times: float, size: int) -> int:
        return int(memory * times / size)

    ascii_gensort = ("gen", "--ascii", records(small, 10, 100))
    ticks = ("synthesise", "ticks", records(small, 10, 32))
    cases = [
        Case("ascii-gensort", small, ascii_gensort, GENSORT),
        Case("ticks", small, ticks, "--record-size 32 -k 0:bytes8 -k 8:i64le"),
    ]
    for memory, times in [(small, 10), (large, 0.35), (large, 0.5), (large, 0.8)]:
        numbers = ("generate", "random", records(memory, times, 8), 8)
        cases.append(Case("random-u64", memory, numbers, U64))
    for memory, times in [*((large, times) for times in (0.8, 1, 1.2, 1.5, 2, 3, 4)), (small, 30)]:
        random = ("generate", "random", records(memory, times, 100), 100)
        cases.append(Case("random-100", memory, random, GENSORT))
    for size, suffix, layout in [(100, "100", GENSORT), (8, "u64", U64)]:
        count = records(small, 10, size)
        late = ("generate", "late", "--span", records(small, 1 / 20, size), count, size)
        cases.append(Case(f"sorted-{suffix}", small, ("generate", "sorted", count, size), layout))
        cases.append(Case(f"late-{suffix}", small, late, layout))
    count = records(small, 10, 100)
    for percent in (5, 50, 95):
        partly = ("generate", "sorted-at-first", "--span", count * percent // 100, count, 100)
        cases.append(Case(f"first-{percent}%-sorted", small, partly, GENSORT))
    counts = ("generate", "counts", records(small, 10, 16), 16)
    cases.append(Case("sum", small, counts, "--record-size 16 -k 0:u64le", "--sum 8:u64le"))
    return cases


def measure(bench: Bench) -> list[str]:
    programs = bench.programs()
    rows = []
    for case in bench.chosen_rows(_cases(bench.scale)):
        sort = Sort((case.input,), case.layout, f"-S {case.memory}B {case.flags}")
        entries = [
            bench.sort_entry(f"{case.name}, {name}", program, sort)
            for name, program in programs.items()
        ]
        bench.interleave(entries)
        if any(entry.written < entry.output_size for entry in entries):
            raise BenchError(f"the kernel does not count writes in {bench.work_dir}; use a disk")
        size = entries[0].input_size
        ratios = [f"{entry.written / size:.3f}" for entry in entries]
        rows.append([case.name, f"{case.memory / MIB:.3g}", f"{size / case.memory:.3g}", *ratios])
    ratio_names = [f"Written / input, {name}" for name in programs]
    return [table(["Input", "Budget, MiB", "Input / budget", *ratio_names], rows)]
