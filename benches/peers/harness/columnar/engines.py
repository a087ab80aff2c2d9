"""DuckDB and Polars on the files that people have, at the settings that suit a small budget."""

import os
import sys

INTERVAL_COLUMNS = {
    "chromosome": "VARCHAR",
    "start": "BIGINT",
    "stop": "BIGINT",
    "name": "VARCHAR",
    "score": "BIGINT",
    "strand": "VARCHAR",
}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def tune_polars(memory: int, threads: str, temp_dir: str) -> None:
    """Polars reads these when it is imported."""
    os.environ |= {
        "POLARS_MAX_THREADS": threads,
        "POLARS_OOC_MEMORY_BUDGET_MB": str(memory // 10**6),
        "POLARS_OOC_SPILL_DIR": temp_dir,
        "POLARS_SORT_TARGET_BUCKET_BYTES": str(memory // 16),
        "POLARS_IDEAL_MORSEL_SIZE": "25000",
        "POLARS_ROW_GROUP_PREFETCH_SIZE": "2",
    }


def run_duckdb(statement: str, memory: int, threads: str, temp_dir: str) -> None:
    import duckdb

    limits = {"memory_limit": f"{memory}B", "threads": threads, "temp_directory": temp_dir}
    connection = duckdb.connect(config={**limits, "preserve_insertion_order": "false"})
    connection.execute("SET enable_progress_bar = false")
    connection.execute(statement)
    connection.close()


def _duckdb(kind: str, source: str, output: str, memory: int, threads: str, temp_dir: str) -> None:
    path, buffer = literal(source), f"buffer_size = {2 << 20}"
    intervals = f"delim = '\t', header = false, columns = {INTERVAL_COLUMNS}"
    read, write = {
        "intervals": (f"read_csv({path}, {intervals}, {buffer})", "csv, DELIM '\t', HEADER false"),
        "csv": (f"read_csv({path}, {buffer})", "csv"),
        "jsonl": (f"read_ndjson({path}, maximum_object_size = {2 << 20})", "json"),
        "parquet": (f"read_parquet({path})", "parquet, COMPRESSION snappy, ROW_GROUP_SIZE 32768"),
    }[kind]
    key = "chromosome, start" if kind == "intervals" else "city, date"
    statement = f"COPY (FROM {read} ORDER BY {key}) TO {literal(output)} (FORMAT {write})"
    run_duckdb(statement, memory, threads, temp_dir)


def _polars(kind: str, source: str, output: str, memory: int, threads: str, temp_dir: str) -> None:
    tune_polars(memory, threads, temp_dir)
    import polars

    key = ["city", "date"]
    if kind == "intervals":
        names = list(INTERVAL_COLUMNS)
        table = polars.scan_csv(source, separator="\t", has_header=False, new_columns=names)
        table.sort(names[:2]).sink_csv(
            output, separator="\t", include_header=False, engine="streaming"
        )
    elif kind == "csv":
        polars.scan_csv(source).sort(key).sink_csv(output, engine="streaming")
    elif kind == "jsonl":
        polars.scan_ndjson(source).sort(key).sink_ndjson(output, engine="streaming")
    else:
        table = polars.scan_parquet(source).sort(key)
        table.sink_parquet(output, compression="snappy", engine="streaming")


def _to_parquet(source: str, output: str) -> None:
    import pyarrow.csv
    import pyarrow.parquet

    rows = pyarrow.csv.ParseOptions(newlines_in_values=True)
    table = pyarrow.csv.read_csv(source, parse_options=rows)
    pyarrow.parquet.write_table(table, output, compression="snappy", row_group_size=100_000)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["to-parquet", source, output]:
            _to_parquet(source, output)
        case [engine, kind, source, output, memory, threads, temp_dir]:
            sort = _duckdb if engine == "duckdb" else _polars
            sort(kind, source, output, int(memory), threads, temp_dir)
