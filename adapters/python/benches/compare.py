"""Times extsort against NumPy and Ray Data on the same records, and prints Markdown tables.

Each job starts with its input on disk and out of the page cache, and ends with its output synced.
Within a round the contenders take turns, and a ratio is the median of the rounds' ratios.
"""

import argparse
import logging
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

import extsort
import loopback

FIELDS = ["symbol", "time", "price", "quantity"]
TRADE = np.dtype(list(zip(FIELDS, ["<i8", "<i8", "<f8", "<i8"], strict=True)))
KEY = ["symbol", "time"]
NODES = 2
PARTS = 4
MIB = 1 << 20

Records = NDArray[Any]


@dataclass
class Contender:
    name: str
    source: Path
    sort: Callable[[Path, Path], object]
    load: Callable[[Path], Records] = np.load


def trades(count: int) -> Records:
    """No two have the same key, so that sorts which are not stable give the same answer."""
    generator = np.random.default_rng(0)
    records = np.empty(count, TRADE)
    records["symbol"] = generator.integers(0, 5000, count)
    records["time"] = 1_700_000_000_000_000_000 + 1000 * generator.permutation(count)
    records["price"] = generator.random(count)
    records["quantity"] = generator.integers(1, 1000, count)
    return records


def lexsorted(records: Records) -> Records:
    return records[np.lexsort([records[name] for name in reversed(KEY)])]


def save(path: Path, records: Records) -> None:
    with path.open("wb") as file:
        np.save(file, records)


def save_parquet(directory: Path, records: Records) -> None:
    directory.mkdir()
    for number, part in enumerate(np.array_split(records, PARTS)):
        table = pa.table({name: part[name] for name in FIELDS})
        pq.write_table(table, directory / f"{number}.parquet", compression="none")


def load_parquet(path: Path) -> Records:
    table = pq.read_table(path)
    records = np.empty(len(table), TRADE)
    for name in FIELDS:
        records[name] = table[name].to_numpy()
    return records


def ray_data_sort(source: Path, output: Path) -> None:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    # As many as extsort makes. With the default of 200, the time at this size is all scheduling.
    context.default_hash_shuffle_parallelism = PARTS
    ray.data.read_parquet(str(source)).sort(KEY).write_parquet(str(output), compression="none")


def files(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


def sync(path: Path, *, evict: bool = False) -> None:
    for each in [*files(path), path, path.parent]:
        descriptor = os.open(each, os.O_RDONLY)
        os.fsync(descriptor)
        if evict:
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)


def measure(contender: Contender, expected: Records) -> float:
    output = contender.source.parent / "output"
    sync(contender.source, evict=True)
    start = time.perf_counter()
    contender.sort(contender.source, output)
    sync(output)
    seconds = time.perf_counter() - start
    print(f"{seconds:7.2f} s  {contender.name}", file=sys.stderr)
    found = np.concatenate([contender.load(file) for file in files(output)])
    if found.tobytes() != expected.tobytes():
        sys.exit(f"{contender.name} gave a wrong output")
    if output.is_dir():
        shutil.rmtree(output)
    else:
        output.unlink()
    return seconds


def race_files(contenders: list[Contender], expected: Records, rounds: int) -> str:
    return race({each.name: partial(measure, each, expected) for each in contenders}, rounds)


def race(timers: Mapping[str, Callable[[], float]], rounds: int) -> str:
    """A table of the times that `timers` return, and of ratios to the first one's."""
    names = list(timers)
    times: list[list[float]] = [[] for _ in names]
    for round_ in range(rounds):
        for turn in range(len(names)):
            index = (round_ + turn) % len(names)
            times[index].append(timers[names[index]]())
    rows = ["| Sorter | Seconds | Ratio | Lowest to highest ratio |", "|---|--:|--:|--:|"]
    for name, own in zip(names, times, strict=True):
        ratios = [seconds / first for seconds, first in zip(own, times[0], strict=True)]
        rows.append(
            f"| {name} | {statistics.median(own):.2f} | {statistics.median(ratios):.2f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} |"
        )
    return "\n".join(rows)


def on_one_machine(npy: Path) -> list[Contender]:
    size = npy.stat().st_size

    def within(memory: int) -> Callable[[Path, Path], object]:
        return lambda src, dst: extsort.sort_file(
            src, dst, key=KEY, memory=max(memory, 2 * MIB), temp_dir=npy.parent
        )

    return [
        Contender("`sort_file`, in a tenth of the data's size", npy, within(size // 10)),
        Contender("`sort_file`, in memory", npy, within(4 * size)),
        Contender(
            "`np.sort(order=...)`",
            npy,
            lambda src, dst: save(dst, np.sort(np.load(src), order=KEY)),
        ),
        Contender(
            "`np.lexsort` and take", npy, lambda src, dst: save(dst, lexsorted(np.load(src)))
        ),
    ]


def on_a_cluster(directory: Path, records: Records) -> list[Contender]:
    def ours(source: Path, output: Path) -> None:
        extsort.ray.sort(source, output, parts=PARTS, key=KEY, memory="128MiB", temp_dir=directory)

    directory.mkdir()
    save(directory / "trades.npy", records)
    save_parquet(directory / "parquet", records)
    return [
        Contender("`extsort.ray.sort`", directory / "trades.npy", ours),
        Contender("Ray Data's `sort`", directory / "parquet", ray_data_sort, load_parquet),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=4_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dir", default="/var/tmp", help="a directory on the disk to measure")
    options = parser.parse_args()
    try:
        loopback.require_isolation()
    except RuntimeError as error:
        sys.exit(str(error))

    records = trades(options.records)
    expected = lexsorted(records)
    cores = len(os.sched_getaffinity(0))
    print(f"{len(records):,} records, {records.nbytes / 1e6:.0f} MB, {cores} cores", end=", ")
    print(f"{options.rounds} rounds, NumPy {np.__version__}\n")
    with tempfile.TemporaryDirectory(dir=options.dir) as name:
        directory = Path(name)
        save(directory / "trades.npy", records)
        print(race_files(on_one_machine(directory / "trades.npy"), expected, options.rounds))

        # Room for Ray Data to hold the records without spilling.
        object_store = max(100 * MIB, 3 * records.nbytes)
        with loopback.cluster(NODES, max(1, cores // NODES), object_store):
            import ray

            few = records[:10_000]
            for contender in on_a_cluster(directory / "warm-up", few):
                measure(contender, lexsorted(few))
            print(f"\nRay {ray.__version__}, {NODES} nodes on one machine\n")
            print(
                race_files(on_a_cluster(directory / "cluster", records), expected, options.rounds)
            )


if __name__ == "__main__":
    main()
