"""Times sort_batches against sort_file, and sort_array against NumPy, and prints Markdown tables.

Within a round the contenders take turns, and a ratio is the median of the rounds' ratios.
"""

import argparse
import collections
import functools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import extsort
from compare import KEY, MIB, Contender, Records, lexsorted, measure, race, save, trades

# As many rows as pyarrow reads of Parquet at a time.
BATCH_LENGTH = 1 << 16


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read_batches(path: Path) -> Iterator[Records]:
    with path.open("rb") as file:
        np.lib.format.read_magic(file)
        _, _, dtype = np.lib.format.read_array_header_1_0(file)
        while len(batch := np.fromfile(file, dtype, BATCH_LENGTH)):
            yield batch


def race_batches(npy: Path, records: Records, expected: Records, memory: int, rounds: int) -> str:
    def sort(batches: Iterator[Records]) -> Iterator[Records]:
        return extsort.sort_batches(batches, key=KEY, memory=memory, temp_dir=npy.parent)

    def as_a_file(src: Path, dst: Path) -> None:
        extsort.sort_file(src, dst, key=KEY, memory=memory, temp_dir=npy.parent)

    def through_batches(src: Path, dst: Path) -> None:
        with dst.open("wb") as file:
            header = np.lib.format.header_data_from_array_1_0(records)
            np.lib.format.write_array_header_1_0(file, header)
            for batch in sort(read_batches(src)):
                batch.tofile(file)

    def alone() -> None:
        starts = range(0, len(records), BATCH_LENGTH)
        collections.deque(sort(records[start : start + BATCH_LENGTH] for start in starts), 0)

    files = [
        Contender("`sort_file`", npy, as_a_file),
        Contender("`sort_batches`, from and to files", npy, through_batches),
    ]
    timers: dict[str, Callable[[], float]] = {
        contender.name: functools.partial(measure, contender, expected) for contender in files
    }
    return race(timers | {"`sort_batches`": lambda: timed(alone)}, rounds)


def race_arrays(records: Records, expected: Records, rounds: int) -> str:
    if extsort.sort_array(records, key=KEY).tobytes() != expected.tobytes():
        sys.exit("sort_array gave a wrong result")
    timers = {
        "`sort_array`": lambda: timed(lambda: extsort.sort_array(records, key=KEY)),
        "`np.lexsort` and take": lambda: timed(lambda: lexsorted(records)),
    }
    return race(timers, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=4_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dir", default="/var/tmp", help="a directory on the disk to measure")
    parser.add_argument("--only", choices=["batches", "array"], help="run one of the two")
    options = parser.parse_args()

    records = trades(options.records)
    expected = lexsorted(records)
    print(f"{len(records):,} records, {options.rounds} rounds, NumPy {np.__version__}")
    if options.only != "array":
        with tempfile.TemporaryDirectory(dir=options.dir) as directory:
            npy = Path(directory, "trades.npy")
            save(npy, records)
            for memory in max(2 * MIB, records.nbytes // 10), max(2 * MIB, 4 * records.nbytes):
                print(f"\nIn {memory / 1e6:.0f} MB\n")
                print(race_batches(npy, records, expected, memory, options.rounds))
    if options.only != "batches":
        print(f"\n{race_arrays(records, expected, options.rounds)}")


if __name__ == "__main__":
    main()
