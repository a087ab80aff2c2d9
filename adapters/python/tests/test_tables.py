"""Parquet, Arrow IPC and `sort_table`, against pyarrow."""

import datetime
import decimal
import math
import os
import random
import re
import subprocess
import sys
import uuid
from functools import cmp_to_key

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import extsort
from samples import memory_growth, names

# A few hundred padded rows fill a chunk.
SPILL = {"memory": "24MiB", "chunk_size": "16KiB"}
PADDING = "." * 3000
FLOATS = [0.0, -0.0, 1.5, -1.5, math.inf, -math.inf, math.nan, -math.nan, 1024.0]
TEXTS = ["", "a", "a\0", "ab", "B", "\N{GREEK SMALL LETTER PI}", "x" * 40, "x" * 41]
DAY = 86_400_000

FLAT = [
    pa.null(),
    pa.bool_(),
    *(getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)),
    pa.float16(),
    pa.float32(),
    pa.float64(),
    pa.decimal32(7, 2),
    pa.decimal64(15, 3),
    pa.decimal128(5, 2),
    pa.decimal128(38, 10),
    pa.decimal256(60, 5),
    pa.date32(),
    pa.date64(),
    pa.time32("s"),
    pa.time32("ms"),
    pa.time64("us"),
    pa.time64("ns"),
    *(pa.timestamp(unit) for unit in ("s", "ms", "us", "ns")),
    pa.timestamp("us", "Europe/Oslo"),
    pa.duration("ms"),
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.binary(3),
    pa.uuid(),
    pa.json_(),
    pa.dictionary(pa.int8(), pa.string()),
    pa.dictionary(pa.uint32(), pa.int64()),
]
NESTED = [
    pa.list_(pa.int32()),
    pa.large_list(pa.string()),
    pa.list_view(pa.float64()),
    pa.list_(pa.float32(), 2),
    pa.list_(pa.list_(pa.decimal128(20, 2))),
    pa.list_(pa.dictionary(pa.int16(), pa.string())),
    pa.map_(pa.string(), pa.list_(pa.int8())),
    pa.struct({"a": pa.int16(), "b": pa.struct({"c": pa.string(), "d": pa.list_(pa.bool_())})}),
    pa.list_(pa.struct({"e": pa.timestamp("ms"), "f": pa.binary(2)})),
]


def value(kind, rng, nullable=True):
    """A Python value for the type `kind`. Times are numbers."""
    types = pa.types
    if types.is_null(kind) or (nullable and rng.random() < 0.15):
        return None
    if kind == pa.uuid():
        return uuid.UUID(int=rng.getrandbits(128)).bytes
    if kind == pa.json_():
        return f"[{rng.randrange(20)}]"
    if types.is_dictionary(kind):
        return str(rng.randrange(50)) if kind.value_type == pa.string() else rng.randrange(-9, 9)
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        low = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        return rng.choice([low, low + 2**kind.bit_width - 1, 0, low + rng.getrandbits(7)])
    if types.is_floating(kind):
        return rng.choice(FLOATS)
    if types.is_decimal(kind):
        most = 10 ** rng.randint(1, kind.precision)
        return decimal.Decimal(f"{rng.randrange(1 - most, most)}e-{kind.scale}")
    if types.is_temporal(kind):
        number = rng.randrange(0 if types.is_time(kind) else -9000, 9000)
        return number * DAY if kind == pa.date64() else number
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    if types.is_struct(kind):
        return {field.name: value(field.type, rng) for field in kind}
    if types.is_map(kind):
        return [(str(key), value(kind.item_type, rng)) for key in range(rng.randrange(3))]
    if types.is_nested(kind):
        length = kind.list_size if types.is_fixed_size_list(kind) else rng.randrange(4)
        return [value(kind.value_type, rng) for _ in range(length)]
    return rng.choice(TEXTS) if "string" in str(kind) else rng.choice(TEXTS).encode()


def random_table(kinds, rows, seed):
    """A table with a column of each type and a serial number, and its values."""
    rng = random.Random(seed)
    values = {
        f"c{place}": [value(kind, rng) for _ in range(rows)] for place, kind in enumerate(kinds)
    }
    arrays = {
        name: pa.array(own, kind) for (name, own), kind in zip(values.items(), kinds, strict=True)
    }
    table = pa.table(arrays | {"serial": range(rows), "padding": [PADDING] * rows})
    return table.replace_schema_metadata({"source": "test"}), values


def order(cells, descending=False, nulls_first=False):
    """The stable order of one column."""

    def rank(cell):
        if isinstance(cell, float) and math.isnan(cell):
            return (1,)
        return (0, cell.encode() if isinstance(cell, str) else cell)

    def compare(a, b):
        a, b = cells[a], cells[b]
        if a is None or b is None:
            return ((a is None) - (b is None)) * (-1 if nulls_first else 1)
        return ((rank(a) > rank(b)) - (rank(a) < rank(b))) * (-1 if descending else 1)

    return sorted(range(len(cells)), key=cmp_to_key(compare))


def assert_rows(result, table, places):
    """`result` is the rows of `table` at `places`. As text, a NaN equals itself and -0 is no 0."""
    assert result.schema.equals(table.schema, check_metadata=True)
    assert result["serial"].to_pylist() == places
    assert result["padding"] == table["padding"]
    for name in table.column_names[:-1]:
        cells = [repr(cell) for cell in plain(table[name])]
        assert [repr(cell) for cell in plain(result[name])] == [cells[at] for at in places], name


def plain(column):
    if pa.types.is_temporal(column.type):
        column = column.cast(f"int{column.type.bit_width}")
    return column.to_pylist()


def write_ipc(table, path, new=pa.ipc.new_file, **options):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=97)


WAYS = {
    "parquet": (lambda table, path: pq.write_table(table, path, row_group_size=150), pq.read_table),
    "file": (write_ipc, lambda path: pa.ipc.open_file(path).read_all()),
    "stream": (
        lambda table, path: write_ipc(table, path, pa.ipc.new_stream, compression="lz4"),
        lambda path: pa.ipc.open_stream(path).read_all(),
    ),
}


@pytest.mark.parametrize("way", [*WAYS, "table"])
@pytest.mark.parametrize("kind", FLAT, ids=str)
def test_every_flat_type_is_a_key(tmp_path, way, kind):
    rng = random.Random(f"{way} {kind}")
    table, values = random_table([kind, rng.choice(FLAT), rng.choice(NESTED)], 600, rng.random())
    for descending, nulls_first, reverse in [(0, 0, 0), (1, 0, 0), (0, 1, 1), (1, 0, 1)]:
        key = "c0" + ":desc" * descending + ":nulls-first" * nulls_first
        options = SPILL | {"key": key, "reverse": bool(reverse)}
        places = order(values["c0"], descending != reverse, nulls_first)
        if way == "table":
            batches = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(97))
            assert_rows(pa.table(extsort.sort_table(batches, **options)), table, places)
            continue
        write, read = WAYS[way]
        write(table, tmp_path / "in")
        assert extsort.sort_file(tmp_path / "in", tmp_path / "out", **options).runs > 1
        assert_rows(read(tmp_path / "out"), read(tmp_path / "in"), places)


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": codec} for codec in ["none", "gzip", "brotli", "lz4", "zstd"]),
        {"data_page_version": "2.0", "data_page_size": 100, "write_page_checksum": True},
        {"store_decimal_as_integer": True, "use_dictionary": False, "store_schema": False},
        {"use_compliant_nested_type": False, "write_page_index": True},
    ],
    ids=str,
)
def test_all_types_come_through_every_kind_of_parquet(tmp_path, options):
    table, values = random_table(FLAT + NESTED, 300, str(options))
    pq.write_table(table, tmp_path / "in", row_group_size=70, **options)
    extsort.sort_file(tmp_path / "in", tmp_path / "out", key="c4")
    result = pq.ParquetFile(tmp_path / "out")
    source = pq.ParquetFile(tmp_path / "in")
    assert_rows(result.read(), source.read(), order(values["c4"]))
    assert result.schema.equals(source.schema)
    assert result.metadata.metadata == source.metadata.metadata
    codecs = [file.metadata.row_group(0).column(2).compression for file in (source, result)]
    assert codecs[0] == codecs[1]


def test_a_field_of_a_struct_is_a_key_and_the_file_says_so(tmp_path):
    table, values = random_table([pa.list_(pa.int8()), NESTED[7]], 500, 1)
    pq.write_table(table, tmp_path / "in")
    extsort.sort_file(tmp_path / "in", tmp_path / "out", key="c1.b.c:nulls-first", reverse=True)
    cells = [((row or {}).get("b") or {}).get("c") for row in values["c1"]]
    assert pq.read_table(tmp_path / "out")["serial"].to_pylist() == order(cells, True, True)
    group = pq.read_metadata(tmp_path / "out").row_group(0)
    assert group.sorting_columns == (pq.SortingColumn(2, descending=True, nulls_first=True),)
    statistics = group.column(2).statistics
    assert (statistics.min, statistics.max) == ("", "\N{GREEK SMALL LETTER PI}")


ORDERS = pa.table(
    {
        "city": ["Oslo", None, "Bern", "Oslo", "Bern"],
        "price": [1.5, 2.5, None, -1.0, 0.5],
        "serial": range(5),
    }
)


def serials(path):
    return pq.read_table(path)["serial"].to_pylist()


def test_other_engines_read_the_output_and_its_statistics(tmp_path):
    pq.write_table(ORDERS, tmp_path / "in.parquet")
    out = tmp_path / "out.parquet"
    extsort.sort_file(tmp_path / "in.parquet", out, key=["city", "price:desc"])
    assert pl.read_parquet(out)["serial"].to_list() == [4, 2, 0, 3, 1]
    assert duckdb.read_parquet(str(out)).select("serial").fetchall() == [
        (4,),
        (2,),
        (0,),
        (3,),
        (1,),
    ]
    assert pl.scan_parquet(out).filter(pl.col("price") < 0).collect()["serial"].to_list() == [3]
    statistics = pq.read_metadata(out).row_group(0).column(1).statistics
    assert (statistics.min, statistics.max, statistics.null_count) == (-1.0, 2.5, 1)


def test_what_duckdb_and_polars_write_comes_through(tmp_path):
    source, out = str(tmp_path / "in.parquet"), str(tmp_path / "out.parquet")
    duckdb.sql(
        """SELECT 50 - n AS n, to_months(n::INT) + to_days(3) AS span, uuid() AS id,
        (n - 25)::DECIMAL(30, 2) AS amount, ['a', NULL] AS tags, TIMETZ '01:02:03+00' AS at
        FROM range(50) AS numbers(n)"""
    ).to_parquet(source)
    extsort.sort_file(source, out, key="amount:desc")
    as_text = "SELECT COLUMNS(*)::TEXT FROM read_parquet(?) AS rows"
    expected = duckdb.execute(as_text + " ORDER BY rows.n", [source]).fetchall()
    assert duckdb.execute(as_text, [out]).fetchall() == expected

    kinds = {"size": pl.Enum(["s", "m", "l"]), "tag": pl.Categorical}
    frame = pl.DataFrame({"n": [2, 1, 0], "size": ["s", "m", "l"], "tag": list("xyx")}).cast(kinds)
    frame.drop("size").write_parquet(source)
    extsort.sort_file(source, out, key="n")
    assert pl.read_parquet(out).equals(frame.drop("size").reverse())
    frame.write_parquet(source)
    with pytest.raises(ValueError, match='"size" has ordered categories or an enum'):
        extsort.sort_file(source, out, key="n")
    wide = pl.DataFrame({"n": [2, 1], "wide": pl.Series([1, -1], dtype=pl.Int128)})
    wide.write_parquet(source)
    extsort.sort_file(source, out, key="n")
    assert pl.read_parquet(out).equals(wide.reverse())
    with pytest.raises(ValueError, match="only its writer knows"):
        extsort.sort_file(source, out, key="wide")
    frame.write_ipc(tmp_path / "in.arrow", compression="zstd")
    extsort.sort_file(tmp_path / "in.arrow", tmp_path / "out.arrow", key="size:desc")
    assert pl.read_ipc(tmp_path / "out.arrow").equals(frame.reverse())


def test_unique_limit_parts_merge_check_and_show(tmp_path):
    source, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(ORDERS, source)
    for options, expected in [
        ({"unique": True}, [2, 0, 1]),
        ({"unique": True, "keep": "last"}, [4, 3, 1]),
        ({"limit": 0}, []),
        ({"limit": 3}, [2, 4, 0]),
    ]:
        extsort.sort_file(source, out, key="city", **options)
        assert serials(out) == expected
        assert (
            pa.table(extsort.sort_table(ORDERS, key=0, **options))["serial"].to_pylist() == expected
        )

    extsort.sort_file(source, tmp_path / "parts", key="city", parts=2)
    assert names(tmp_path / "parts") == ["part-00000.parquet", "part-00001.parquet"]
    parts = sorted((tmp_path / "parts").iterdir())
    assert [serials(part) for part in parts] == [[2, 4, 0], [3, 1]]
    extsort.merge_files(parts[::-1], out, key="city")
    assert serials(out) == [2, 4, 3, 0, 1]
    assert extsort.check_file(out, key="city").duplicates == 2
    assert extsort.check_file(source, key="city").first_unordered == 2
    with pytest.raises(ValueError, match="not sorted"):
        extsort.merge_files([source, out], out, key="city")
    assert re.search(
        r'price +Float64.*"Oslo" +1.5 +0\nnull +2.5 +1\n$', extsort.show_file(source, 2), re.DOTALL
    )


def test_a_merge_joins_the_dictionaries_of_its_inputs(tmp_path):
    for name, cities in {"a": ["Bern", "Oslo"], "b": ["Graz", "Oslo", "Riga"]}.items():
        write_ipc(pa.table({"city": pa.array(cities).dictionary_encode()}), tmp_path / name)
    extsort.merge_files([tmp_path / "a", tmp_path / "b"], tmp_path / "out")
    cities = pa.ipc.open_file(tmp_path / "out").read_all()["city"].to_pylist()
    assert cities == ["Bern", "Graz", "Oslo", "Oslo", "Riga"]


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (pa.array([datetime.datetime(9999, 1, 1), None, datetime.datetime(1, 1, 1)]), "us"),
        (pa.array([1001, None, -1], pa.timestamp("ns")), "ns"),
    ],
)
def test_int96_times_become_timestamps(tmp_path, times, unit):
    table = pa.table({"time": times, "nested": pa.ListArray.from_arrays([0, 1, 2, 3], times)})
    pq.write_table(table, tmp_path / "in", use_deprecated_int96_timestamps=True)
    extsort.sort_file(tmp_path / "in", tmp_path / "out", key="time")
    result = pq.read_table(tmp_path / "out")
    assert result["time"].type == pa.timestamp(unit)
    assert result.cast(table.schema) == table.take([2, 0, 1])


def test_int96_times_that_fit_no_unit_are_refused(tmp_path):
    columns = {
        "a": pa.array([datetime.datetime(9999, 1, 1)]),
        "b": pa.array([1], pa.timestamp("ns")),
    }
    for name, times in columns.items():
        options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        pq.write_table(pa.table({"time": times}), tmp_path / name, **options)
    with pytest.raises(ValueError, match=r'"time" has INT96 times that no 64-bit'):
        extsort.sort_file([tmp_path / "a", tmp_path / "b"], tmp_path / "out")


def test_what_cannot_come_through_is_refused_by_name(tmp_path):
    def refused(message, *tables, out="out", **options):
        for number, table in enumerate(tables):
            pq.write_table(table, tmp_path / str(number))
        with pytest.raises(ValueError, match=message):
            inputs = [tmp_path / str(number) for number in range(len(tables))]
            extsort.sort_file(inputs, tmp_path / out, **options)
        assert not (tmp_path / out).exists()

    sizes = pa.table(pd.DataFrame({"size": pd.Categorical(["l", "s"], ["s", "l"], ordered=True)}))
    refused('"size" has ordered categories', sizes)
    refused('"tags" has the type List.*no order', pa.table({"tags": [[1]]}))
    refused('no column "town"', ORDERS, key="town")
    refused("sorts only as that", ORDERS, key="city:num")
    refused('column #2 is missing here, and "serial"', ORDERS, ORDERS.drop_columns("serial"))
    refused('column #0 is "town"', ORDERS, ORDERS.rename_columns({"city": "town"}))
    refused('metadata "geo" differs', ORDERS, ORDERS.replace_schema_metadata({"geo": "{}"}))
    seconds, millis = (pa.table({"t": pa.array([1], pa.duration(unit))}) for unit in ("s", "ms"))
    refused("schema differs.*Duration", seconds, millis, metadata="first")
    refused('index "id"', pa.table(pd.DataFrame({"n": [2, 1]}, pd.RangeIndex(2, name="id"))))
    refused("does not convert", ORDERS, out="out.csv")
    refused("compressed within", ORDERS, out="out.parquet.gz")
    refused("--sum is not for", ORDERS, key="city", sum="price")


def test_frames_of_pandas_with_other_lengths_are_one_table(tmp_path):
    for name, numbers in {"a": [3, 1], "b": [2]}.items():
        pd.DataFrame({"n": numbers}).to_parquet(tmp_path / name)
    extsort.sort_file([tmp_path / "a", tmp_path / "b"], tmp_path / "out")
    assert pd.read_parquet(tmp_path / "out")["n"].tolist() == [1, 2, 3]


def test_categories_that_outgrow_their_index_get_a_wider_one(tmp_path):
    labels = [f"{number:03}" for number in range(300)]
    for name, own in {"a": labels[:100], "b": labels[100:]}.items():
        pd.DataFrame({"label": pd.Categorical(own)}).to_parquet(tmp_path / name)
    extsort.sort_file([tmp_path / "a", tmp_path / "b"], tmp_path / "out")
    assert pd.read_parquet(tmp_path / "out")["label"].tolist() == labels
    extsort.sort_file([tmp_path / "a"] * 2, tmp_path / "out")
    assert pq.read_schema(tmp_path / "out") == pq.read_schema(tmp_path / "a")


@pytest.mark.parametrize("long", [[0] * 4000, "x" * 50_000], ids=["lists", "texts"])
def test_long_rows_that_lie_together_stay_within_the_budget(tmp_path, long):
    budget, count = 40 << 20, 100_000
    cells = pa.array([long[:0], long]).take([int(1000 <= n < 3000) for n in range(count)])
    table = pa.table({"n": range(count, 0, -1), "cell": cells})
    encoding = {"cell": "DELTA_BYTE_ARRAY"} if isinstance(long, str) else None
    source, out = str(tmp_path / "in"), str(tmp_path / "out")
    pq.write_table(table, source, use_dictionary=not encoding, column_encoding=encoding)
    work = f"extsort.sort_file({source!r}, {out!r}, key='n', memory={budget})"
    assert memory_growth(work) <= budget + (16 << 20)
    assert pq.read_table(out)["cell"][count - 1001].as_py() == long


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_a_few_very_long_lists_stay_within_the_smallest_budget_that_takes_them(tmp_path, kind):
    count, long = 20_000, 200_000
    offsets = [0] * (count - 12) + list(range(0, 13 * long, long))
    cells = pa.ListArray.from_arrays(offsets, pa.repeat(pa.scalar(0, pa.int8()), 12 * long))
    table = pa.table({"n": range(count, 0, -1), "cell": cells})
    source, out = str(tmp_path / "in"), str(tmp_path / "out")
    if kind == "parquet":
        pq.write_table(table, source)
    else:
        with pa.ipc.new_file(source, table.schema) as writer:
            writer.write_table(table)

    def is_enough(budget):
        try:
            return extsort.sort_file(source, out, key="n", memory=budget).records == count
        except ValueError:
            return False

    budget = next(filter(is_enough, range(32 << 20, 256 << 20, 8 << 20)))
    work = f"extsort.sort_file({source!r}, {out!r}, key='n', memory={budget})"
    assert memory_growth(work) <= budget + (16 << 20)


def test_tables_of_every_library_go_in_and_come_out():
    expected = [2, 4, 0, 3, 1]
    for table in (
        ORDERS,
        pl.DataFrame(ORDERS),
        ORDERS.to_pandas(),
        duckdb.connect().from_arrow(ORDERS),
    ):
        assert pl.DataFrame(extsort.sort_table(table, key="city"))["serial"].to_list() == expected
    assert (
        pd.DataFrame.from_arrow(extsort.sort_table(ORDERS, key="city"))["serial"].tolist()
        == expected
    )
    result = extsort.sort_table(ORDERS, key="city", progress=lambda _: None)
    assert [row[2] for row in duckdb.from_arrow(result).fetchall()] == expected
    with pytest.raises(pa.ArrowInvalid, match="only once"):
        pa.table(result)
    assert pa.table(extsort.sort_table(ORDERS.slice(0, 0))) == ORDERS.slice(0, 0)


def test_an_ordered_dictionary_sorts_by_its_order_and_keeps_it():
    frame = pd.DataFrame({"size": pd.Categorical(["l", None, "s"], ["s", "m", "l"], ordered=True)})
    result = pd.DataFrame.from_arrow(extsort.sort_table(frame))
    assert result.equals(frame.sort_values("size", ignore_index=True))


def test_errors_of_a_table():
    def batches():
        yield from ORDERS.to_batches()
        raise OSError("the line is down")

    with pytest.raises(RuntimeError, match="the line is down"):
        extsort.sort_table(pa.RecordBatchReader.from_batches(ORDERS.schema, batches()))
    with pytest.raises(TypeError, match="give a path to sort_file"):
        extsort.sort_table("orders.parquet")
    with pytest.raises(TypeError, match="sort_table"):
        extsort.sort_array(ORDERS)
    kind = pa.dictionary(pa.int8(), pa.int64())
    chunks = [pa.array(range(start, start + 100), kind) for start in (0, 100)]
    with pytest.raises(ValueError, match="more values together than Int8"):
        extsort.sort_table(pa.table({"n": pa.chunked_array(chunks)}))


def test_sort_table_needs_no_pyarrow():
    code = """
import sys; sys.modules["pyarrow"] = None
import extsort, polars as pl
print(pl.DataFrame(extsort.sort_table(pl.DataFrame({"n": [2, 1]})))["n"].to_list())"""
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ) == b"[1, 2]\n"
