"""DuckDB as a contender, and the conversions to and from Parquet that it needs.

A gensort record becomes two integer key columns and a blob, since DuckDB sorts integers fastest.
"""

import sys

# The columns, as NumPy types, by record size. All but the payload make the key.
COLUMNS = {100: [("high", ">u8"), ("low", ">u2"), ("payload", "V90")], 8: [("value", "<u8")]}
ROW_GROUP = 122_880


def sort(source: str, output: str, size: str, memory: str, threads: str, temp_dir: str) -> None:
    import duckdb

    key = ", ".join(name for name, _ in COLUMNS[int(size)] if name != "payload")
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


def to_parquet(source: str, output: str, size: str) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    record = np.dtype(COLUMNS[int(size)])

    def table(rows: "np.ndarray") -> "pa.Table":
        columns = {}
        for name, _ in COLUMNS[int(size)]:
            values = np.ascontiguousarray(rows[name], record[name].newbyteorder("="))
            kind = (
                pa.binary(values.itemsize)
                if name == "payload"
                else pa.from_numpy_dtype(values.dtype)
            )
            columns[name] = pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(values)])
        return pa.table(columns, pa.schema(pa.field(n, c.type, False) for n, c in columns.items()))

    schema = table(np.empty(0, record)).schema
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with open(source, "rb") as file, pq.ParquetWriter(output, schema, **plain) as writer:
        while len(rows := np.fromfile(file, record, ROW_GROUP)):
            writer.write_table(table(rows))


def to_raw(source: str, size: str) -> None:
    """Writes the records to standard output."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    record = np.dtype(COLUMNS[int(size)])
    file = pq.ParquetFile(source)
    for index in range(file.num_row_groups):
        group = file.read_row_group(index)
        rows = np.empty(len(group), record)
        for name, _ in COLUMNS[int(size)]:
            column = group[name].combine_chunks()
            if name == "payload":
                data = column.cast(pa.binary(record[name].itemsize)).buffers()[1]
                rows[name] = np.frombuffer(data, record[name], len(rows))
            else:
                rows[name] = column.to_numpy()
        sys.stdout.buffer.write(rows.view(np.uint8).data)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sort", *arguments]:
            sort(*arguments)
        case ["to-parquet", *arguments]:
            to_parquet(*arguments)
        case ["to-raw", *arguments]:
            to_raw(*arguments)
        case _:
            sys.exit("expected sort, to-parquet or to-raw")
