"""Polars as a contender, from Arrow IPC to Arrow IPC."""

import os
import sys

from . import KEYS


def sort(source: str, output: str, size: str, memory: str, threads: str, temp_dir: str) -> None:
    # Polars reads these when it is imported.
    os.environ["POLARS_MAX_THREADS"] = threads
    os.environ["POLARS_OOC_MEMORY_BUDGET_MB"] = str(int(memory) // 10**6)
    os.environ["POLARS_OOC_SPILL_DIR"] = temp_dir
    import polars

    table = polars.scan_ipc(source).sort([name for name, _ in KEYS[int(size)]])
    table.sink_ipc(output, compression="uncompressed", engine="streaming")


if __name__ == "__main__":
    sort(*sys.argv[1:])
