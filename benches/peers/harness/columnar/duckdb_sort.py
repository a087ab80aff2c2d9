"""DuckDB as a contender, from Parquet to Parquet."""

import sys

from . import KEYS
from .engines import literal, run_duckdb


def sort(source: str, output: str, size: str, memory: str, threads: str, temp_dir: str) -> None:
    key = ", ".join(f'"{name}"' for name, _ in KEYS[int(size)])
    statement = (
        f"COPY (FROM read_parquet({literal(source)}) ORDER BY {key}) TO {literal(output)} "
        "(FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0, ROW_GROUP_SIZE 32768)"
    )
    run_duckdb(statement, int(memory), threads, temp_dir)


if __name__ == "__main__":
    sort(*sys.argv[1:])
