"""The CPU time of a sort that could be costly, over that of an ordinary one."""

from dataclasses import dataclass, replace

from ..report import table
from ..workloads import MB
from .bench import Bench, Entry, Recipe, Sort

GENSORT = "--format gensort"
U64 = "--record-size 8 -k 0:u64le"
# Enough for 64 threads. The scale leaves it alone.
ROOMY = "-S 256MB"
FITS_ROWS_PER_BLOCK = 90


@dataclass(frozen=True)
class Cliff:
    name: str
    description: str
    steep: Sort
    ordinary: Sort


def _merges(scale: float) -> list[Cliff]:
    records = round(1_500_000 * scale)
    long: Recipe = ("synthesise", "sorted", records)

    def files(count: int, records: int) -> Recipe:
        return ("synthesise", "sorted", "--files", count, records)

    def merge(flags: str, *inputs: Recipe) -> Sort:
        return Sort(inputs, GENSORT, f"{ROOMY} {flags}", "merge")

    uneven = [
        Cliff(
            f"uneven-{threads}",
            f"One long file and 800 of 10 KB, against those joined; {threads} threads",
            merge(f"--threads {threads}", long, files(800, 80_000)),
            merge(f"--threads {threads}", long, files(1, 80_000)),
        )
        for threads in (2, 16)
    ]
    many = merge("", files(1000, records))
    return [*uneven, Cliff("files", "1,000 files against 10", many, merge("", files(10, records)))]


def _threads(scale: float) -> list[Cliff]:
    def runs(megabytes: int, runs: int, threads: int) -> Sort:
        records = round(megabytes * MB * scale / 100)
        chunk = -(-records // runs) * 100
        flags = f"{ROOMY} --chunk-size {chunk}B --threads {threads}"
        return Sort((("gen", records),), GENSORT, flags)

    cliffs = [
        Cliff("runs-250", "250 runs, 64 threads against 2", runs(500, 250, 64), runs(500, 250, 2)),
        Cliff(
            "runs-997",
            "997 runs on 64 threads, against 814 on 2",
            runs(250, 997, 64),
            runs(250, 814, 2),
        ),
    ]
    inputs: list[tuple[str, Recipe, str]] = [
        ("gensort", ("gen", "--ascii", round(5e6 * scale)), GENSORT),
        ("u64", ("generate", "random", round(50e6 * scale), 8), U64),
    ]
    for name, recipe, layout in inputs:
        many, few = (Sort((recipe,), layout, f"{ROOMY} --threads {n}") for n in (64, 2))
        cliffs.append(Cliff(f"threads-{name}", "64 threads against 2", many, few))
    return cliffs


def _keys(scale: float) -> list[Cliff]:
    def rows(kind: str, count: int) -> Sort:
        return Sort((("synthesise", kind, round(count * scale)),), "", "-S 32M")

    def text(kind: str) -> Sort:
        return Sort((("synthesise", kind, round(100 * MB * scale)),), "--format lines", "-S 1G")

    lines: Recipe = ("synthesise", "decimals", round(2e6 * scale))
    numbers: Recipe = ("generate", "random", round(8e6 * scale), 8)
    unlimited = Sort((numbers,), U64, "-S 16M")
    return [
        Cliff(
            "rows-f32",
            "Rows of 768 f32, mostly zeros, against random rows",
            rows("sparse-floats", 40_000),
            rows("dense-floats", 40_000),
        ),
        Cliff(
            "rows-bool",
            "Rows of 2,048 bool, each about 20 times, against distinct rows",
            rows("repeated-bools", 60_000),
            rows("distinct-bools", 60_000),
        ),
        Cliff(
            "rows-i16",
            "Rows of 600 i16, all zero but two, against random rows",
            rows("sparse-shorts", 100_000),
            rows("dense-shorts", 100_000),
        ),
        Cliff(
            "decimal",
            "`-k 0:dec38 -u` against `-k 0:bytes12 -u`",
            Sort((lines,), "--format text -k 0:dec38", "-S 32M -u"),
            Sort((lines,), "--format text -k 0:bytes12", "-S 32M -u"),
        ),
        Cliff(
            "staircase",
            "Lines that are each the start of the one before, against URLs",
            text("staircase"),
            text("urls"),
        ),
        Cliff(
            "limit",
            "The first twentieth of u64 in 16 MiB, against no limit",
            replace(unlimited, flags=f"-S 16M --limit {round(400_000 * scale)}"),
            unlimited,
        ),
    ]


def _formats(scale: float) -> list[Cliff]:
    """Each on ten times its budget, against the same bytes with a plain key."""

    def cliff(name: str, kind: str, size: int, steep: str, ordinary: str) -> Cliff:
        # The rows of a FITS table then fill its last block.
        count = round(250 * MB * scale / size / FITS_ROWS_PER_BLOCK) * FITS_ROWS_PER_BLOCK
        inputs: tuple[Recipe] = (("synthesise", kind, count),)
        flags = f"-S {count * size // 10}B"
        sorts = (Sort(inputs, layout, flags) for layout in (steep, ordinary))
        return Cliff(f"format-{name}", f"`{steep}` against `{ordinary}`", *sorts)

    raw_points = "--format raw --header 227 --record-size 34 -k 20:f64"
    raw_table = "--format raw --header 5760 --record-size 32 -k 0:i64be"
    by_number, by_bytes = (f"--format text -k 0:{kind}12" for kind in ("num", "bytes"))
    return [
        cliff("las-time", "points", 34, "-k gps_time", raw_points),
        cliff("las-morton", "points", 34, "-k morton", raw_points),
        cliff("fits", "table", 32, "-k id", raw_table),
        cliff("text-64", "long-numbers", 64, by_number, by_bytes),
        cliff("text-32", "short-numbers", 32, by_number, by_bytes),
    ]


def _ten_times(scale: float) -> Cliff:
    large, small = (
        Sort((("gen", "--ascii", round(records * scale)),), GENSORT, f"-S {round(50e6 * scale)}B")
        for records in (20e6, 2e6)
    )
    return Cliff("ten-times", "40 times the budget against 4", large, small)


def _both(steep: Entry, ordinary: Entry, name: str) -> str:
    return f"{steep.report.get(name, '')} / {ordinary.report.get(name, '')}"


def measure(bench: Bench) -> list[str]:
    scale = bench.scale
    cliffs = [*_merges(scale), *_threads(scale), *_keys(scale), *_formats(scale), _ten_times(scale)]
    rows = []
    for cliff in bench.chosen_rows(cliffs):
        pairs = {
            name: [
                bench.sort_entry(f"{cliff.name}, {name}", program, cliff.steep),
                bench.sort_entry(f"{cliff.name}, {name}, ordinary", program, cliff.ordinary),
            ]
            for name, program in bench.programs().items()
        }
        bench.interleave([entry for pair in pairs.values() for entry in pair])
        for name, (steep, ordinary) in pairs.items():
            user = steep.median(lambda run: run.user) / ordinary.median(
                lambda run: run.user or 1e-3
            )
            rows.append(
                [
                    *(cliff.name, cliff.description, name, f"{steep.input_size / MB:.0f}"),
                    *(_both(steep, ordinary, fact) for fact in ("threads", "runs", "passes")),
                    f"{steep.cpu:.2f} / {ordinary.cpu:.2f}",
                    *(f"{steep.cpu / ordinary.cpu:.2f}", f"{user:.2f}"),
                ]
            )
    facts = ["Row", "Case", "Contender", "MB", "Threads", "Runs", "Passes"]
    return [table([*facts, "CPU, s", "CPU ratio", "User time ratio"], rows)]
