"""DuckDB as a contender, from Parquet to Parquet."""

import sys

import duckdb

from . import KEYS


def sort(source: str, output: str, size: str, memory: str, threads: str, temp_dir: str) -> None:
    key = ", ".join(f'"{name}"' for name, _ in KEYS[int(size)])
    connection = duckdb.connect(
        config={"memory_limit": f"{memory}B", "threads": threads, "temp_directory": temp_dir}
    )
    connection.execute("SET enable_progress_bar = false")
    connection.execute(
        f"COPY (FROM read_parquet({_literal(source)}) ORDER BY {key}) TO {_literal(output)} "
        "(FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)"
    )
    connection.close()


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


if __name__ == "__main__":
    sort(*sys.argv[1:])
