"""Damage to a Parquet or Arrow file never costs rows without an error."""

import io
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import extsort

TABLE = pa.table({"k": range(6, 0, -1)})
ROWS_IN_BATCH = 3


def parquet(sink):
    pq.write_table(TABLE, sink, row_group_size=ROWS_IN_BATCH, store_schema=False)


def arrow_file(sink):
    with pa.ipc.new_file(sink, TABLE.schema) as writer:
        writer.write_table(TABLE, ROWS_IN_BATCH)


def arrow_stream(sink):
    with pa.ipc.new_stream(sink, TABLE.schema) as writer:
        writer.write_table(TABLE, ROWS_IN_BATCH)


@pytest.mark.parametrize(
    ("write", "kind"), [(parquet, "parquet"), (arrow_file, "arrow"), (arrow_stream, "arrow")]
)
def test_any_damaged_byte_gives_all_rows_or_an_error(tmp_path, write, kind):
    sink, path = io.BytesIO(), tmp_path / "in"
    write(sink)
    sound = sink.getvalue()
    refused = sorted_whole = 0
    for place, byte in enumerate(sound):
        for damaged in {0, 7, (byte - 1) % 256} - {byte}:
            path.write_bytes(sound[:place] + bytes([damaged]) + sound[place + 1 :])
            try:
                report = extsort.sort_file(path, os.devnull, format=kind, key="k", memory="32M")
            except ValueError:
                refused += 1
                continue
            assert report.records == len(TABLE), f"byte {place} as {damaged}"
            sorted_whole += 1
    assert min(refused, sorted_whole) > len(sound) // 8
