"""Keyed lines and tables, beside GNU sort, DuckDB and Polars."""

import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..report import table
from ..tools import Command, output_of
from ..workloads import MB
from .bench import Bench, Entry

SIZE = 600 * MB
MEMORY = 128 * MB
# A peer that fails gets twice the memory, so many times at most.
DOUBLINGS = 3
ENGINES = ("duckdb", "polars")
BY_POSITION = "-k1,1 -k2,2n"
BY_CITY = "-k city -k date"


@dataclass(frozen=True)
class Job:
    name: str
    # What `synthesise` calls the input.
    kind: str
    key: str
    peers: tuple[str, ...]


JOBS = (
    Job("intervals", "intervals", BY_POSITION, ("gnu-sort", *ENGINES, "floor")),
    Job("csv", "orders-csv", BY_CITY, (*ENGINES, "floor")),
    Job("jsonl", "orders-jsonl", BY_CITY, ENGINES),
    Job("parquet", "orders-csv", BY_CITY, ENGINES),
    Job("gzip", "intervals", BY_POSITION, ("pigz",)),
)


def _input(bench: Bench, job: Job) -> Path:
    [text] = bench.files(("synthesise", job.kind, round(SIZE * bench.scale)))
    if job.name not in ("parquet", "gzip"):
        return text
    path, partial = text.with_name(f"{text.name}-{job.name}"), text.with_name("partial")
    if not path.exists():
        parquet: Command = [*bench.tools.module("columnar.engines"), "to-parquet", text, partial]
        gzip: Command = ["sh", "-c", 'pigz < "$0" > "$1"', text, partial]
        output_of(parquet if job.name == "parquet" else gzip)
        partial.rename(path)
    return path


def _command(bench: Bench, job: Job, contender: str, source: Path, memory: int) -> Command:
    output, threads, temp_dir = bench.output, str(bench.threads), bench.temp_dir
    if contender in ENGINES:
        start = [*bench.tools.module("columnar.engines"), contender, job.name]
        return [*start, source, output, str(memory), threads, temp_dir]
    if contender == "floor":
        direct: Command = ["--direct-scratch", "--direct-output"]
        return [bench.tools.rust("floor"), source, output, "--temp-dir", temp_dir, *direct]
    shared: Command = [*job.key.split(), f"-S{memory}b", "--parallel", threads, "-T", temp_dir]
    if contender == "ours":
        codec = ["--output-codec", "gzip"] if job.name == "gzip" else []
        return [bench.tools.extsort, "sort", source, "-o", output, *shared, *codec]
    gnu_sort: Command = [bench.tools.gnu_sort, *shared, "--batch-size=512"]
    if contender == "gnu-sort":
        return [*gnu_sort, source, "-o", output]
    pipeline = f'pigz -dc "$0" | {shlex.join(map(str, gnu_sort))} | pigz -p {threads} > "$1"'
    return ["bash", "-o", "pipefail", "-c", pipeline, source, output]


def _records(bench: Bench, job: Job, path: Path) -> tuple[bool, str]:
    """Whether a file is in the order of the key alone, and the line that counts its records."""
    check: Command = [bench.tools.extsort, "check", "--stable", *job.key.split(), path]
    ran = subprocess.run(check, capture_output=True, text=True, check=False)
    counts = [line for line in ran.stderr.splitlines() if line.startswith("Records")]
    return ran.returncode == 0, "".join(counts)


def _entry(bench: Bench, job: Job, contender: str, source: Path) -> tuple[Entry, int]:
    """The entry after its first run, and the budget in which that worked."""
    _, count = _records(bench, job, source)

    def fault() -> str | None:
        is_right = contender == "floor" or _records(bench, job, bench.output) == (True, count)
        return None if is_right else "wrong output"

    for doublings in range(1 + (DOUBLINGS if contender in ENGINES else 0)):
        if doublings:
            bench.failures.pop()
        memory = round(MEMORY * bench.scale) << doublings
        command = _command(bench, job, contender, source, memory)
        entry = Entry(f"{job.name}, {contender}", command, [source], fault)
        bench.once(entry)
        if entry.runs:
            break
    return entry, memory


def measure(bench: Bench) -> list[str]:
    contenders = bench.chosen_contenders(["ours", *(peer for job in JOBS for peer in job.peers)])
    rows = []
    for job in bench.chosen_rows(JOBS):
        source = _input(bench, job)
        names = [name for name in ("ours", *job.peers) if name in contenders]
        entries = {name: _entry(bench, job, name, source) for name in names}
        bench.interleave([entry for entry, _ in entries.values() if entry.runs])
        ours, _ = entries[names[0]]
        for name, (entry, memory) in entries.items():
            rows.append(
                [
                    *(job.name, f"{entry.input_size / MB:.0f}", name, f"{memory / MB:.0f}"),
                    *(f"{entry.wall:.2f}", f"{entry.wall / ours.wall:.2f}"),
                    *(f"{entry.cpu:.2f}", f"{entry.cpu / ours.cpu:.2f}"),
                    f"{entry.median(lambda run: run.peak_rss) / MB:.0f}",
                    f"{entry.output_size / MB:.0f}",
                ]
            )
    costs = ["Wall, s", "Over ours", "CPU, s", "Over ours", "Peak RSS, MB", "Output, MB"]
    return [table(["Job", "Input, MB", "Contender", "Budget, MB", *costs], rows)]
