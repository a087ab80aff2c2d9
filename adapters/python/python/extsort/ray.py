"""Sorts across a Ray cluster whose nodes share a file system.

1. The inputs are cut into shards that fit the budget. A task sorts each into a run. A table or a
   compressed file cannot be cut, and is one shard.
2. A task for each part cuts every run at the part's two ends, and merges what lies between.

The engine does the cutting, the sorting and the staging. This module only schedules.

Every attempt at a task writes a file of a new name, and only the driver moves one into the
output. So a retry, even beside an attempt that Ray has given up on, disturbs nothing.

However a sort ends, the driver removes the work directory, and tasks stop when they find it gone.
`ray.cancel` is no way to stop them: it can abort the driver if it meets a task that is just
starting or just ending.
"""

import errno
import json
import os
import uuid
from bisect import bisect
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, Unpack

try:
    import ray
except ModuleNotFoundError as missing:
    missing.add_note("extsort.ray needs the extra: pip install 'typed-extsort[ray]'")
    raise

from . import _native
from ._options import AnyPath, Keywords, Paths, RayOptions
from ._reports import Progress, Report, warn

__all__ = ["ClusterReport", "sort"]

# A share of the machine, as on one machine, would be claimed by each of a node's tasks.
_DEFAULTS = {"memory": "512MiB", "threads": 1}

_CODEC_EXTENSIONS = {"gzip": ".gz", "zstd": ".zst"}

# What these options do to a line could not be read back from a run of lines.
_NEED_WHOLE_FILES = ("count", "comment")

# A part's size is then off by a few percent.
_SAMPLES_PER_PART = 32

_Piece: TypeAlias = tuple[Path, int, int]
"""A file, and a range of its records, or for lines of their bytes."""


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
    warnings: list[str] = field(default_factory=list)
    """What you should know about the inputs and the tasks, each thing once."""


def sort(
    inputs: Paths | None, output_dir: AnyPath, *, parts: int, **options: Unpack[RayOptions]
) -> ClusterReport:
    """Sorts `inputs`, as one sequence, into `parts` files in `output_dir`.

    The parts' records, joined in order, are what `extsort.sort_file` writes. `output_dir` must be
    absent or empty; "part-00000" and so on appear in it together, and only on success. Every node
    must see the inputs, the parent of `output_dir` and any layout file at the same paths.

    The keywords, warnings and exceptions are those of `extsort.sort_file`, without `limit`.
    `memory` (512MiB by default) and `threads` (1) are those of each task, which reserves them from
    Ray. `progress` is called as each task ends.
    """
    given = Keywords("sort", {**options, "parts": parts}, RayOptions.__optional_keys__ | {"parts"})
    sources = given.sources(inputs)
    keywords = _for_workers(_DEFAULTS | given.for_files(sources))
    versions = {path: _version(path) for path in sources}
    absolute = [Path(path).absolute() for path in sources]
    files = _native.WholeFiles(keywords, absolute)
    takes_whole_files = files.cannot_be_cut or any(map(keywords.get, _NEED_WHOLE_FILES))
    run_tasks = _by_whole_files if takes_whole_files else _by_shards
    codec = keywords.get("output_codec", "").strip().lower()
    extension = files.extension + _CODEC_EXTENSIONS.get(codec, "")
    output = Path(os.fsdecode(output_dir)).absolute()
    parts = int(parts)

    with closing(_native.StagedParts(output, parts, extension)) as staged:
        if not ray.is_initialized():
            ray.init()
        runs, merged = run_tasks(_Job(keywords, absolute, staged.work), parts, given.progress)
        _check_unchanged(versions)
        paths = staged.commit([part.path for part in merged])

    of_tasks = [warning for task in runs + merged for warning in task.report.warnings]
    warnings = list(dict.fromkeys(files.warnings + of_tasks))
    warn(warnings)
    return ClusterReport(
        records=sum(run.report.records for run in runs),
        records_out=sum(part.report.records_out for part in merged),
        parts=paths,
        sorts=[run.report for run in runs],
        merges=[part.report for part in merged],
        warnings=warnings,
    )


class _Written(NamedTuple):
    path: Path
    report: Report
    samples: Sequence[tuple[bytes, int]] = ()
    """Keys at even steps, each with the number of records from it to the next."""


_OnProgress: TypeAlias = Callable[[Progress], object] | None


class _Phase(NamedTuple):
    name: str
    sizes: list[int]
    """The bytes that each task stands for."""
    progress: _OnProgress


@dataclass(frozen=True)
class _Job:
    """What every task is told."""

    keywords: dict[str, Any]
    inputs: list[Path]
    """Those that settle the header and the layout."""
    work: Path

    def new_path(self) -> Path:
        return self.work / uuid.uuid4().hex

    def write(self, step: Callable[[_native.Shards, Path], str]) -> _Written:
        path = self.new_path()
        report = step(_native.Shards(self.keywords, self.inputs), path)
        return _Written(path, Report(**json.loads(report)))

    def require_work(self, *_progress: object) -> None:
        """Raises if the work directory is gone. As a progress callback, that stops a task."""
        self.work.stat()


def _by_shards(
    job: _Job, parts: int, progress: _OnProgress
) -> tuple[list[_Written], list[_Written]]:
    """The runs and the parts."""
    records = _native.Shards(job.keywords, job.inputs)
    job = replace(job, inputs=records.leading)
    tasks_at_once = int(ray.cluster_resources().get("CPU", 0) // job.keywords["threads"])
    shards = records.cut(least=tasks_at_once)
    sizes = [records.position_size * _length(shard) for shard in shards]
    runs = _map(_sort_shard, job, [(shard,) for shard in shards], _Phase("split", sizes, progress))

    shared = ray.put([run.path for run in runs])
    merge = _Phase("output", _even_shares(sum(sizes), parts), progress)
    return runs, _map(_merge_range, job, [(shared, part, parts) for part in range(parts)], merge)


def _by_whole_files(
    job: _Job, parts: int, progress: _OnProgress
) -> tuple[list[_Written], list[_Written]]:
    """The runs and the parts."""
    sizes = [path.stat().st_size for path in job.inputs]
    calls = [(number, _SAMPLES_PER_PART * parts) for number in range(len(sizes))]
    runs = _map(_sort_whole_file, job, calls, _Phase("split", sizes, progress))

    shared = ray.put([run.path for run in runs])
    keys = pairwise([None, *_splitters(runs, parts), None])
    merges = [(shared, (part, parts), own) for part, own in enumerate(keys)]
    merge = _Phase("output", _even_shares(sum(sizes), parts), progress)
    return runs, _map(_merge_keys, job, merges, merge)


def _splitters(runs: list[_Written], parts: int) -> list[bytes]:
    """The first key of each part but the first."""
    samples = sorted(sample for run in runs for sample in run.samples) or [(b"", 0)]
    ends = list(accumulate(records for _, records in samples))
    places = (bisect(ends, ends[-1] * part // parts) for part in range(1, parts))
    return [samples[min(place, len(samples) - 1)][0] for place in places]


def _sort_whole_file(job: _Job, number: int, samples: int) -> _Written:
    run = job.new_path()
    files = _native.WholeFiles(job.keywords, job.inputs)
    report, found = files.sort(number, samples, run, job.require_work)
    return _Written(run, Report(**json.loads(report)), found)


def _merge_keys(
    job: _Job, runs: list[Path], share: tuple[int, int], keys: tuple[bytes | None, bytes | None]
) -> _Written:
    output = job.new_path()
    files = _native.WholeFiles(job.keywords, job.inputs)
    report = files.merge(runs, share, keys, output, job.require_work)
    return _Written(output, Report(**json.loads(report)))


def _sort_shard(job: _Job, shard: list[_Piece]) -> _Written:
    return job.write(lambda records, run: records.sort(shard, run, job.require_work))


def _merge_range(job: _Job, runs: list[Path], part: int, parts: int) -> _Written:
    return job.write(
        lambda records, output: records.merge(runs, part, parts, output, job.require_work)
    )


def _for_workers(keywords: dict[str, Any]) -> dict[str, Any]:
    """Settles what would mean something else on another node or in another directory."""
    keywords["memory"] = _native.parse_size(keywords["memory"])
    if "layout" in keywords:
        keywords["layout"] = Path(keywords["layout"]).absolute()
    if "temp_dir" in keywords:
        keywords["temp_dir"] = [Path(path).absolute() for path in keywords["temp_dir"]]
    return keywords


def _version(path: str) -> tuple[int, ...]:
    """It differs once the file has been changed or replaced."""
    found = os.stat(path)
    return found.st_dev, found.st_ino, found.st_size, found.st_ctime_ns, found.st_mtime_ns


def _check_unchanged(versions: dict[str, tuple[int, ...]]) -> None:
    """Each task sees an input only while it reads it, and so misses a change between tasks."""
    for path, version in versions.items():
        if _version(path) != version:
            raise ValueError(
                f"{path}: it was changed or replaced during the sort; sort it again when nothing "
                "writes to it"
            )


def _length(shard: list[_Piece]) -> int:
    return sum(end - start for _, start, end in shard)


def _even_shares(total: int, count: int) -> list[int]:
    return [total * (number + 1) // count - total * number // count for number in range(count)]


def _map(
    task: Callable[..., _Written], job: _Job, calls: Sequence[tuple[object, ...]], phase: _Phase
) -> list[_Written]:
    """Runs `task(job, *call)` for each call, and raises the first failure."""

    def attempt(*call: object) -> _Written | None:
        try:
            job.require_work()
            return task(job, *call)
        except Exception:
            if job.work.exists():
                raise
            # The sort may be over, and Ray would print an error that nobody waits for.
            return None

    attempt.__name__ = task.__name__
    remote = ray.remote(num_cpus=job.keywords["threads"], memory=job.keywords["memory"])(attempt)
    results = [remote.remote(*call) for call in calls]
    try:
        if phase.progress is not None:
            _watch(results, phase, phase.progress)
        written = [result for result in ray.get(results) if result is not None]
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    if len(written) < len(calls):
        raise FileNotFoundError(errno.ENOENT, "a node does not see it", str(job.work))
    return written


def _watch(results: list[Any], phase: _Phase, progress: Callable[[Progress], object]) -> None:
    """Calls `progress` as each task ends, until all have or one fails."""
    sizes = dict(zip(results, phase.sizes, strict=True))
    total = sum(phase.sizes)
    done = 0
    while results:
        (ended,), results = ray.wait(results)
        ray.get(ended)
        done += sizes[ended]
        progress(Progress(phase=phase.name, done=done, total=total))
