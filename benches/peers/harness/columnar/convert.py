"""Converts raw records to and from uncompressed Parquet or Arrow IPC."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from . import KEYS, OTHERS

# DuckDB's own size of a row group.
ROW_GROUP = 122_880


def _columns(size: str) -> list[tuple[str, str]]:
    return KEYS[int(size)] + OTHERS[int(size)]


def from_raw(form: str, source: str, output: str, size: str) -> None:
    record = np.dtype(_columns(size))

    def table(rows: np.ndarray) -> pa.Table:
        columns = {}
        for name, _ in _columns(size):
            values = np.ascontiguousarray(rows[name], record[name].newbyteorder("="))
            kind = (
                pa.binary(values.itemsize)
                if name == "payload"
                else pa.from_numpy_dtype(values.dtype)
            )
            columns[name] = pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(values)])
        return pa.table(columns, pa.schema(pa.field(n, c.type, False) for n, c in columns.items()))

    schema = table(np.empty(0, record)).schema
    if form == "parquet":
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        writer = pq.ParquetWriter(output, schema, **plain)
    else:
        writer = pa.ipc.new_file(output, schema)
    with open(source, "rb") as file, writer:
        while len(rows := np.fromfile(file, record, ROW_GROUP)):
            writer.write_table(table(rows))


def to_raw(form: str, source: str, size: str) -> None:
    """Writes the records to standard output."""
    record = np.dtype(_columns(size))
    if form == "parquet":
        batches = pq.ParquetFile(source).iter_batches(ROW_GROUP)
    else:
        file = pa.ipc.open_file(source)
        batches = map(file.get_batch, range(file.num_record_batches))
    for batch in batches:
        rows = np.empty(len(batch), record)
        for name, _ in _columns(size):
            column = batch[name]
            if name == "payload":
                width = record[name].itemsize
                column = column.cast(pa.binary(width))
                data = column.buffers()[1]
                rows[name] = np.frombuffer(data, record[name], len(rows), column.offset * width)
            else:
                rows[name] = column.to_numpy()
        sys.stdout.buffer.write(rows.view(np.uint8).data)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["from-raw", *arguments]:
            from_raw(*arguments)
        case ["to-raw", *arguments]:
            to_raw(*arguments)
        case _:
            sys.exit("expected from-raw or to-raw")
