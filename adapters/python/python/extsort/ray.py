"""Sorts across a Ray cluster whose nodes share a file system.

1. The inputs are cut into shards that fit the budget. A task sorts each into a run.
2. The runs are sampled, and the sample gives a splitter between each two parts.
3. A task for each part cuts every run at its two splitters, and merges what lies between.

The order is (key, shard, position), which is that of a stable sort, and in which no two records
are equal. So the parts are even whatever the keys are.

Every attempt at a task writes a file of a new name, and only the driver moves one into the
output. So a retry, even beside an attempt that Ray has given up on, disturbs nothing.
"""

import bisect
import itertools
import json
import os
import random
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar, Unpack

try:
    import ray
except ModuleNotFoundError as missing:
    missing.add_note("extsort.ray needs the extra: pip install 'typed-extsort[ray]'")
    raise

from . import _native
from ._options import AnyPath, Paths, RayOptions, for_rust, sources
from ._reports import Report

__all__ = ["ClusterReport", "sort"]

# A share of the machine, as on one machine, would be claimed by each of a node's tasks.
_DEFAULTS = {"memory": "512MiB", "threads": 1}
# Part names have five digits.
_MAX_PARTS = 100_000
# What sorting a record in memory takes besides the record.
_INDEX_ENTRY = 16
# Keeps the parts within a few percent of each other.
_SAMPLES_PER_PART = 512
# What the driver holds for a sampled record besides the record.
_SAMPLE_OVERHEAD = 256

_T = TypeVar("_T")
_Piece: TypeAlias = tuple[Path, int, int]
"""A file, and a range of its records."""


@dataclass(frozen=True, kw_only=True)
class ClusterReport:
    """What a sort across a cluster did."""

    records: int
    """The records that went in."""
    records_out: int
    """The records that came out: fewer after `unique` or `sum`."""
    parts: list[Path]
    """The output files, in key order."""
    sorts: list[Report]
    """The report of each shard's sort."""
    merges: list[Report]
    """The report of each part's merge."""


def sort(
    inputs: Paths | None, output_dir: AnyPath, *, parts: int, **options: Unpack[RayOptions]
) -> ClusterReport:
    """Sorts `inputs`, as one sequence, into `parts` files in `output_dir`.

    The parts' records, joined in order, are what `extsort.sort_file` writes. `output_dir` must be
    absent or empty; "part-00000" and so on appear in it together, and only on success. Every node
    must see the inputs, the parent of `output_dir` and any layout file at the same paths.

    The keywords and exceptions are those of `extsort.sort_file`, without `limit`. `memory` (512MiB
    by default) and `threads` (1) are those of each task, which reserves them from Ray.
    """
    given = for_rust("sort", {**options, "parts": parts}, RayOptions.__optional_keys__ | {"parts"})
    files = [path.absolute() for path in _native.Sort(given).inputs(sources(inputs, given))]
    given.pop("files_from", None)
    keywords = _for_workers(_DEFAULTS | given)
    records = _native.Shards(keywords, files)
    if not 1 <= parts <= _MAX_PARTS:
        raise ValueError(f"there can be 1 to {_MAX_PARTS} parts, not {parts}")
    counts, output = records.counts, Path(os.fsdecode(output_dir)).absolute()
    names = [f"part-{number:05}" for number in range(parts)]

    with closing(_native.StagedDir(output)) as staged, _work_dir(staged.path.parent) as work:
        if not ray.is_initialized():
            ray.init()
        job = _Job(keywords, _leading(files, counts), records.record_size, work)
        shards = _shards(files, counts, _shard_length(job, sum(counts)))
        runs = _map(_sort_shard, job, ((shard,) for shard in shards))
        ranges = itertools.pairwise(_splitters(job, records, runs, parts))
        shared = ray.put([(run.path, run.report.records_out) for run in runs])
        merged = _map(_merge_range, job, ((shared, low, high) for low, high in ranges))
        for part, name in zip(merged, names, strict=True):
            part.path.rename(staged.path / name)
        staged.commit()

    return ClusterReport(
        records=sum(counts),
        records_out=sum(part.report.records_out for part in merged),
        parts=[output / name for name in names],
        sorts=[run.report for run in runs],
        merges=[part.report for part in merged],
    )


class _Written(NamedTuple):
    path: Path
    report: Report


class _Splitter(NamedTuple):
    """The first record of a part, and where it is among the runs."""

    record: bytes
    run: int
    position: int


@dataclass(frozen=True)
class _Job:
    """What every task is told."""

    keywords: dict[str, Any]
    leading: list[Path]
    record_size: int
    work: Path

    def open(self) -> _native.Shards:
        return _native.Shards(self.keywords, self.leading)

    def write(self, how: Callable[[list[_Piece], Path], str], pieces: list[_Piece]) -> _Written:
        path = self.work / uuid.uuid4().hex
        return _Written(path, Report(**json.loads(how(pieces, path))))


def _sort_shard(job: _Job, shard: list[_Piece]) -> _Written:
    return job.write(job.open().sort, shard)


def _sample_run(job: _Job, run: Path, positions: list[int]) -> list[bytes]:
    size = job.record_size
    with run.open("rb", buffering=0) as file:
        return [os.pread(file.fileno(), size, position * size) for position in positions]


def _merge_range(
    job: _Job, runs: list[tuple[Path, int]], low: _Splitter | None, high: _Splitter | None
) -> _Written:
    records = job.open()
    # Records that are folded into one must meet in one part.
    keeps_keys_whole = job.keywords.get("unique") or "sum" in job.keywords

    def cut(run: int, path: Path, splitter: _Splitter) -> int:
        if keeps_keys_whole:
            return records.rank(path, splitter.record, equals=False)
        if run == splitter.run:
            return splitter.position
        return records.rank(path, splitter.record, equals=run < splitter.run)

    pieces = [
        (path, cut(run, path, low) if low else 0, cut(run, path, high) if high else length)
        for run, (path, length) in enumerate(runs)
    ]
    return job.write(records.merge, [piece for piece in pieces if piece[1] < piece[2]])


def _for_workers(keywords: dict[str, Any]) -> dict[str, Any]:
    """Settles what would mean something else on another node or in another directory."""
    keywords["memory"] = _native.parse_size(keywords["memory"])
    if "layout" in keywords:
        keywords["layout"] = Path(keywords["layout"]).absolute()
    if "temp_dir" in keywords:
        keywords["temp_dir"] = [Path(path).absolute() for path in keywords["temp_dir"]]
    return keywords


def _leading(files: list[Path], counts: list[int]) -> list[Path]:
    """The inputs that settle the header and the layout: two lines show all there is to text."""
    last = next((index for index, count in enumerate(counts) if count > 1), len(files))
    return files[: last + 1]


def _shard_length(job: _Job, records: int) -> int:
    """Short enough to be sorted without scratch, and to give every CPU a shard."""
    fitting = job.keywords["memory"] // 2 // (job.record_size + _INDEX_ENTRY)
    slots = max(1, int(ray.cluster_resources().get("CPU", 0)) // job.keywords["threads"])
    return max(1, min(int(fitting), -(-records // int(slots))))


def _shards(files: list[Path], counts: list[int], length: int) -> list[list[_Piece]]:
    """Cuts the sequence of all records after every `length`. Small files share a shard."""
    shards: list[list[_Piece]] = []
    room = 0
    for file, count in zip(files, counts, strict=True):
        start = 0
        while start < count:
            if room == 0:
                shards.append([])
                room = length
            taken = min(room, count - start)
            shards[-1].append((file, start, start + taken))
            start, room = start + taken, room - taken
    return shards


def _splitters(
    job: _Job, records: _native.Shards, runs: list[_Written], parts: int
) -> list[_Splitter | None]:
    """The bounds of the parts. `None` is an open end."""
    if parts == 1 or not runs:
        return [None] * (parts + 1)
    affordable = max(1, job.keywords["memory"] // 2 // (job.record_size + _SAMPLE_OVERHEAD))
    lengths = [run.report.records_out for run in runs]
    positions = _sample_positions(lengths, min(parts * _SAMPLES_PER_PART, affordable))
    found = _map(_sample_run, job, ((runs[run].path, at) for run, at in positions.items()))
    sample = list(itertools.chain.from_iterable(found))
    places = [(run, position) for run, at in positions.items() for position in at]
    order = records.order(sample)
    chosen = (order[len(order) * part // parts] for part in range(1, parts))
    return [None, *(_Splitter(sample[index], *places[index]) for index in chosen), None]


def _sample_positions(lengths: list[int], size: int) -> dict[int, list[int]]:
    """One position from each of `size` equal stretches of the runs, by run.

    It is a random one, since at a fixed stride all runs could be sampled at the same few quantiles.
    """
    starts = [0, *itertools.accumulate(lengths)]
    total, size = starts[-1], min(size, starts[-1])
    generator = random.Random(0)
    positions: dict[int, list[int]] = {}
    for stretch in range(size):
        at = generator.randrange(total * stretch // size, total * (stretch + 1) // size)
        run = bisect.bisect_right(starts, at) - 1
        positions.setdefault(run, []).append(at - starts[run])
    return positions


def _map(task: Callable[..., _T], job: _Job, calls: Iterable[tuple[object, ...]]) -> list[_T]:
    """Runs `task(job, *call)` for each call. The first failure cancels the others."""
    remote = ray.remote(num_cpus=job.keywords["threads"], memory=job.keywords["memory"])(task)
    pending = []
    try:
        for call in calls:
            pending.append(remote.remote(job, *call))
        return ray.get(pending)
    except BaseException as error:
        for result in pending:
            ray.cancel(result)
        if isinstance(error, ray.exceptions.RayTaskError):
            raise error.cause from None
        raise


@contextmanager
def _work_dir(parent: Path) -> Iterator[Path]:
    """A hidden directory for what tasks write, which is removed whatever happens."""
    with tempfile.TemporaryDirectory(
        prefix=".extsort-", dir=parent, ignore_cleanup_errors=True
    ) as hidden:
        work = Path(hidden, "work")
        work.mkdir()
        try:
            yield work
        finally:
            # A cancelled task may still be running, and must not add a file during the removal.
            work.rename(Path(hidden, "done"))
