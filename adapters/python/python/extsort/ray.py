"""Sorts across a Ray cluster whose nodes share a file system.

1. The inputs are cut into shards that fit the budget. A task sorts each into a run.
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
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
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
    records = _native.Shards(keywords, [Path(path).absolute() for path in sources])
    output = Path(os.fsdecode(output_dir)).absolute()
    parts = int(parts)

    with closing(_native.StagedParts(output, parts)) as staged:
        if not ray.is_initialized():
            ray.init()
        job = _Job(keywords, records.leading, staged.work)
        tasks_at_once = int(ray.cluster_resources().get("CPU", 0) // keywords["threads"])
        shards = records.cut(least=tasks_at_once)
        sizes = [records.position_size * _length(shard) for shard in shards]
        split = _Phase("split", sizes, given.progress)
        runs = _map(_sort_shard, job, [(shard,) for shard in shards], split)

        shared = ray.put([run.path for run in runs])
        merge = _Phase("output", _even_shares(sum(sizes), parts), given.progress)
        merged = _map(_merge_range, job, [(shared, part, parts) for part in range(parts)], merge)
        _check_unchanged(versions)
        paths = staged.commit([part.path for part in merged])

    of_tasks = [warning for task in runs + merged for warning in task.report.warnings]
    warnings = list(dict.fromkeys(records.warnings + of_tasks))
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


class _Phase(NamedTuple):
    name: str
    sizes: list[int]
    """The bytes that each task stands for."""
    progress: Callable[[Progress], object] | None


@dataclass(frozen=True)
class _Job:
    """What every task is told."""

    keywords: dict[str, Any]
    leading: list[Path]
    work: Path

    def write(self, step: Callable[[_native.Shards, Path], str]) -> _Written:
        path = self.work / uuid.uuid4().hex
        report = step(_native.Shards(self.keywords, self.leading), path)
        return _Written(path, Report(**json.loads(report)))

    def require_work(self, *_progress: object) -> None:
        """Raises if the work directory is gone. As a progress callback, that stops a task."""
        self.work.stat()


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
    return found.st_dev, found.st_ino, found.st_size, found.st_ctime_ns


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
