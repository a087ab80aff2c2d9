"""Polars as a contender, from Arrow IPC to Arrow IPC."""

import sys

from . import KEYS
from .engines import tune_polars


def sort(source: str, output: str, size: str, memory: str, threads: str, temp_dir: str) -> None:
    tune_polars(int(memory), threads, temp_dir)
    import polars

    table = polars.scan_ipc(source).sort([name for name, _ in KEYS[int(size)]])
    table.sink_ipc(output, compression="uncompressed", engine="streaming")


if __name__ == "__main__":
    sort(*sys.argv[1:])
