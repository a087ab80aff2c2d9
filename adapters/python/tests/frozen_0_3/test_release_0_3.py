"""Calls written against release 0.3.0.

Every later release must pass them as they are: never edit this folder. They pin results. They pin
no count of runs, passes, batches or bytes, no wording of a message, and no refusal of what a later
release could serve.
"""

import gzip
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import extsort

ORDERS = pa.table({"city": ["Oslo", None, "Bern", "Oslo"], "price": [1.5, 2.0, 80.0, 9.0]})


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_table_in_memory():
    result = extsort.sort_table(ORDERS, key=["city", "price:desc"], memory="64MiB")
    assert pa.table(result) == ORDERS.take([2, 3, 0, 1])
    result = extsort.sort_table(ORDERS, key="city:nulls-first", unique=True, keep="last")
    assert pa.table(result) == ORDERS.take([1, 2, 3])


def test_parquet():
    pq.write_table(ORDERS, "in.parquet")
    assert extsort.sort_file("in.parquet", "out.parquet", key="price", reverse=True).records == 4
    assert pq.read_table("out.parquet") == ORDERS.take([2, 3, 1, 0])


def test_csv():
    Path("in.csv").write_text("#note\nk;n\nb;1,5\na;?\nb;2\n")
    options = {"field_separator": ";", "comment": "#", "null": "?", "decimal_mark": ","}
    extsort.sort_file("in.csv", "out.csv", key="n:desc", **options)
    assert Path("out.csv").read_text() == "#note\nk;n\nb;2\nb;1,5\na;?\n"


def test_lines_as_gnu_sort_orders_them():
    Path("in").write_text("10\n9\n10\n")
    extsort.sort_file("in", "out", numeric_sort=True, count=True, output_codec="gzip")
    assert gzip.decompress(Path("out").read_bytes()) == b"      1 9\n      2 10\n"
    extsort.sort_file("in", "out", key="1,1nr", stable=True)
    assert Path("out").read_text() == "10\n10\n9\n"
