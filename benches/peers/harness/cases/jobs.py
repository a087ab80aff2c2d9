"""Records of varying length, beside the sorters that people use for them."""

import filecmp
from dataclasses import dataclass
from pathlib import Path

from ..report import table
from ..tools import Command, output_of
from ..workloads import MB
from .bench import Bench, Entry

GRENAD = ("grenad", "grenad-snappy", "grenad-lz4", "grenad-zstd")
EXT_SORT = ("ext-sort", "ext-sort-serde")


@dataclass(frozen=True)
class Job:
    name: str
    # What `synthesise` calls the input, which is ten times the budget.
    kind: str
    memory: int
    peers: tuple[str, ...]


JOBS = (
    Job("lines", "urls", 50 * MB, ("gnu-sort", "floor")),
    Job("postings", "postings", 25 * MB, GRENAD),
    Job("tiles", "tiles", 50 * MB, (*GRENAD, *EXT_SORT)),
    Job("fragments", "fragments", 25 * MB, ("ours-ord", "ours-ord-raw", *EXT_SORT)),
    *(Job(f"{verb}-files", "tiles", 50 * MB, ("grenad",)) for verb in ("write", "merge", "scan")),
)


def _command(bench: Bench, job: Job, contender: str, source: Path, output: Path) -> Command:
    memory = round(job.memory * bench.scale)
    threads = str(bench.threads)
    if job.name != "lines":
        means: Command = ["--memory", str(memory), "--threads", threads]
        start: Command = [bench.tools.jobs, job.name, contender]
        return [*start, source, output, *means, "--temp-dir", bench.temp_dir]
    if contender == "floor":
        direct: Command = ["--direct-scratch", "--direct-output"]
        return [bench.tools.rust("floor"), source, output, "--temp-dir", bench.temp_dir, *direct]
    # The two programs share these options.
    shared: Command = [source, "-o", output, "--parallel", threads, "-T", bench.temp_dir]
    if contender == "ours":
        return [bench.tools.extsort, "sort", "--format", "lines", f"-S{memory}B", *shared]
    return [bench.tools.gnu_sort, "-s", f"-S{memory}b", "--batch-size=512", *shared]


def _expected(bench: Bench, job: Job, source: Path) -> Path:
    """The right output: GNU sort's, or the digest of a sort in memory, or for files grenad's."""
    path = source.with_name(f"{source.name}.{job.name}.expected")
    if not path.exists():
        partial = source.with_name("partial")
        bench.temp_dir.mkdir(parents=True, exist_ok=True)
        model = "gnu-sort" if job.name == "lines" else "in-memory"
        if job.name.endswith("-files"):
            # The first run of each contender writes the files that it reads.
            output_of(_command(bench, job, "ours", source, partial))
            model = "grenad"
        output_of(["env", "LC_ALL=C", *_command(bench, job, model, source, partial)])
        partial.rename(path)
    return path


def _entries(bench: Bench, job: Job, contenders: list[str]) -> dict[str, Entry]:
    [source] = bench.files(("synthesise", job.kind, round(10 * job.memory * bench.scale)))
    expected = _expected(bench, job, source)

    def entry(name: str) -> Entry:
        def fault() -> str | None:
            filecmp.clear_cache()
            right = source if name == "floor" else expected
            return None if filecmp.cmp(bench.output, right, shallow=False) else "wrong output"

        command = _command(bench, job, name, source, bench.output)
        return Entry(f"{job.name}, {name}", command, [source], fault)

    return {name: entry(name) for name in ("ours", *job.peers) if name in contenders}


def measure(bench: Bench) -> list[str]:
    contenders = bench.chosen_contenders(["ours", *(peer for job in JOBS for peer in job.peers)])
    rows = []
    for job in bench.chosen_rows(JOBS):
        entries = _entries(bench, job, contenders)
        bench.interleave(list(entries.values()))
        ours = entries.get("ours")
        for name, entry in entries.items():
            rows.append(
                [
                    *(job.name, f"{entry.input_size / MB:.0f}", name, f"{entry.wall:.2f}"),
                    f"{entry.wall / ours.wall:.2f}" if ours and ours.runs else "",
                    f"{entry.cpu:.2f}",
                    f"{entry.median(lambda run: run.peak_rss) / MB:.0f}",
                    f"{(entry.written - entry.output_size) / MB:.1f}",
                ]
            )
    costs = ["Wall, s", "Over ours", "CPU, s", "Peak RSS, MB", "Scratch, MB"]
    return [table(["Job", "Input, MB", "Contender", *costs], rows)]
