"""sort_array and argsort_file against NumPy."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.format import open_memmap

import extsort
from samples import KEY, TRADE, by_key, names, order, same, saved, trades


def matrix(rows=3000):
    return np.random.default_rng(rows).integers(-4, 4, (rows, 3)).astype(">i4")


def by_columns(rows, *columns):
    return rows[np.lexsort([rows[:, column] for column in reversed(columns)])]


@pytest.mark.parametrize("count", [0, 1, 200_000])
def test_a_structured_array_equals_lexsort_and_is_left_alone(count):
    records = trades(count)
    assert same(extsort.sort_array(records, key=KEY, memory=2e6), by_key(records))
    assert same(records, trades(count))


@pytest.mark.parametrize("dtype", ["u1", ">i2", "<f2", "<f8", "S3", "U2", "M8[s]", "m8[D]", "?"])
def test_plain_values_equal_np_sort(dtype):
    values = np.random.default_rng(1).integers(-99, 99, 500).astype(dtype)
    if values.dtype.kind in "fMm":
        values[::7] = "nan" if values.dtype.kind == "f" else "NaT"
    assert same(extsort.sort_array(values[::-2]), np.sort(values[::-2], kind="stable"))


@pytest.mark.parametrize("given", ["C", "F", "strided"])
@pytest.mark.parametrize("wanted", [None, "C", "F", "in place"])
def test_rows_in_any_order_into_any_other(given, wanted):
    rows = matrix(400_000)[::-2, ::-1] if given == "strided" else matrix(200_000).copy(order=given)
    expected = by_columns(rows, 2, 0)
    out = {None: None, "in place": rows}.get(wanted, np.empty_like(rows, order="C"))
    out = np.asfortranarray(out) if wanted == "F" else out
    found = extsort.sort_array(rows, key=[-1, np.int64(0)], out=out)
    assert same(found, expected)
    assert found is out or (out is None and np.isfortran(found) == (given == "F"))


def test_more_axes_lists_and_padding():
    cube = np.asfortranarray(np.random.default_rng(0).integers(0, 3, (200, 2, 3)))
    assert extsort.sort_array(cube).tolist() == sorted(cube.tolist())
    assert extsort.sort_array([[2, 1], [1, 5]], key="1:desc").tolist() == [[1, 5], [2, 1]]
    some = trades(500)[["symbol", "time", "serial"]]
    found = extsort.sort_array(some, key=KEY)
    assert found.dtype == some.dtype and np.array_equal(found, by_key(some))


def test_from_one_memmap_into_another(tmp_path):
    rows = np.asfortranarray(matrix(500_000))
    source = np.load(saved(tmp_path / "in.npy", rows), mmap_mode="r")
    out = open_memmap(tmp_path / "out.npy", "w+", rows.dtype, rows.shape, fortran_order=True)
    assert extsort.sort_array(source, key=1, out=out, memory="2M") is out
    assert same(np.load(tmp_path / "out.npy"), by_columns(rows, 1))


def test_a_result_with_fewer_rows():
    records = trades(2000)
    firsts = records[np.unique(records["time"], return_index=True)[1]]
    assert same(extsort.sort_array(records, key="time", unique=True), firsts)
    out = np.zeros_like(records)
    assert same(extsort.sort_array(records, key=1, unique=True, out=out), firsts)
    assert same(out[: len(firsts)], firsts)
    out = np.zeros(5, TRADE)
    assert extsort.sort_array(records, key=KEY, limit=5, out=out) is out
    assert same(out, by_key(records)[:5])
    totals = extsort.sort_array([[1, 5], [0, 1], [1, 6]], key=0, sum=1, reverse=True)
    assert totals.tolist() == [[1, 11], [0, 1]]


@pytest.mark.parametrize(
    ("array", "options", "kind", "message"),
    [
        ("a.npy", {}, TypeError, "take a path"),
        (np.float64(1), {}, ValueError, "0-dimensional"),
        (np.array([None]), {}, ValueError, "no fixed width"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, TypeError, "mask would be lost"),
        (np.zeros((3, 0)), {}, ValueError, "no bytes"),
        (trades(3)[["time", "symbol"]], {}, ValueError, "repack_fields"),
        (trades(0), {"key": "tmie"}, ValueError, "tmie"),
        (trades(3), {"key": 4}, ValueError, "no column 4; the columns are 0 to 3"),
        (np.zeros(3), {"key": 0}, ValueError, "have no columns"),
        (np.zeros(3), {"limit": -1}, ValueError, "negative"),
        (np.zeros(3), {"header": 1}, TypeError, "unexpected keyword argument 'header'"),
        (np.zeros(3), {"out": [0.0] * 3}, TypeError, "out is a list"),
        (np.zeros(3), {"out": np.zeros(4)}, ValueError, "out has shape"),
        (np.zeros(3), {"out": np.zeros(3, "f4")}, ValueError, "out has dtype"),
        (np.zeros(3), {"out": np.broadcast_to(0.0, 3)}, ValueError, "read-only"),
    ],
)
def test_what_cannot_be_sorted(array, options, kind, message):
    with pytest.raises(kind, match=message):
        extsort.sort_array(array, **options)


@pytest.mark.parametrize("count", [0, 1, 300_000])
def test_the_order_is_the_file_that_numpy_would_save(tmp_path, count):
    records = trades(count)
    inputs = [saved(tmp_path / f"{n}.npy", a) for n, a in enumerate(np.array_split(records, 3))]
    report = extsort.argsort_file(inputs, tmp_path / "order", key=KEY, memory="2M")
    expected = saved(tmp_path / "expected.npy", order(records).astype("<i8"))
    assert (tmp_path / "order").read_bytes() == expected.read_bytes()
    assert (report.records, report.records_out) == (count, count)
    assert report.record_size == TRADE.itemsize
    assert (report.runs > 0) == (count > 1)


def test_the_order_takes_the_keywords(tmp_path):
    def argsort(values, **options):
        extsort.argsort_file(saved(tmp_path / "in.npy", values), tmp_path / "order", **options)
        return np.load(tmp_path / "order").tolist()

    values = np.array([2, np.nan, 1, 2, -0.0, 0.0, 1], "f4")
    assert argsort(values) == np.argsort(values, kind="stable").tolist()
    assert argsort(values, key="0:f32:nulls-last", reverse=True) == [0, 3, 2, 6, 4, 5, 1]
    assert argsort(values, unique=True, limit=3) == [4, 2, 0]
    assert argsort(values, unique=True, keep="last") == [5, 6, 3, 1]
    rows = matrix()
    assert argsort(np.asfortranarray(rows), key=[2, 0]) == np.lexsort(rows.T[[0, 2]]).tolist()


@pytest.mark.parametrize("options", [{}, {"limit": 7}, {"limit": 10**7}, {"unique": True}], ids=str)
def test_a_large_order_has_its_count_even_in_a_pipe(tmp_path, options):
    values = np.random.default_rng(0).integers(0, 1_000_000, 600_000)
    expected = np.argsort(values, kind="stable")[: options.get("limit")]
    if "unique" in options:
        expected = np.unique(values, return_index=True)[1]
    expected = saved(tmp_path / "expected.npy", expected.astype("<i8")).read_bytes()
    source = saved(tmp_path / "in.npy", values)
    extsort.argsort_file(source, tmp_path / "order", **options)
    assert (tmp_path / "order").read_bytes() == expected
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        piped = pool.submit((tmp_path / "pipe").read_bytes)
        extsort.argsort_file(source, tmp_path / "pipe", **options)
    assert piped.result() == expected


@pytest.mark.parametrize(
    ("dst", "options", "kind", "message"),
    [
        ("text", {}, ValueError, "is an input"),
        ("absent/order", {}, FileNotFoundError, "absent"),
        ("order", {}, ValueError, "text: record 3 .line 3"),
        ("order", {"memory": 10}, ValueError, "the minimum is"),
        ("order", {"sum": 0}, TypeError, "unexpected keyword argument 'sum'"),
    ],
)
def test_an_order_that_fails_leaves_nothing(tmp_path, dst, options, kind, message):
    (tmp_path / "text").write_text("2\n1\n?\n")
    with pytest.raises(kind, match=message):
        extsort.argsort_file(
            tmp_path / "text", tmp_path / dst, format="text", key="0:dec1", **options
        )
    assert names(tmp_path) == ["text"]
