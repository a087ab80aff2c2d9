"""Calls written against release 0.2.0.

Every later release must pass them as they are: never edit this folder. They pin results, and the
names and types of report entries. They pin no count of runs, passes, batches or bytes, no wording
of a message, and no refusal of what a later release could serve.
"""

import dataclasses
import inspect
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import extsort

TRADE = np.dtype([("symbol", "S2"), ("time", "<i8"), ("size", ">u4")])


@pytest.fixture(autouse=True)
def trades(tmp_path, monkeypatch):
    """Saves them as in.npy, in a new working directory."""
    monkeypatch.chdir(tmp_path)
    numbers = np.arange(5000)
    trades = np.zeros(len(numbers), TRADE)
    trades["symbol"] = np.array([b"c", b"ab", b"b"])[numbers % 3]
    trades["time"] = numbers * 7919 % 101 - 50
    trades["size"] = numbers
    np.save("in.npy", trades)
    return trades


def by_time(trades):
    return trades[np.argsort(trades["time"], kind="stable")]


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def joined(batches):
    batches = list(batches)
    return np.concatenate(batches, dtype=batches[0].dtype)


def test_batches_from_arrays_and_from_paths(trades):
    batches = iter([trades[:0], trades[::2], trades[1::2]])
    found = extsort.sort_batches(batches_or_path=batches, key="time", memory=4e7)
    assert_same(joined(found), by_time(joined([trades[::2], trades[1::2]])))
    for whole in trades, "in.npy", [Path("in.npy")]:
        assert_same(joined(extsort.sort_batches(whole, key=1)), by_time(trades))
    trades.tofile("raw")
    found = extsort.sort_batches("raw", dtype=TRADE, key="time", limit=9)
    assert_same(joined(found), by_time(trades)[:9])
    assert list(extsort.sort_batches([])) == []


def test_batches_stop_when_closed_and_pass_exceptions_on(trades):
    found = extsort.sort_batches([trades], key="time")
    assert next(found)[0] == by_time(trades)[0]
    found.close()
    assert list(found) == []

    mine = LookupError()

    def failing():
        yield trades
        raise mine

    with pytest.raises(LookupError) as caught:
        list(extsort.sort_batches(failing()))
    assert caught.value is mine
    with pytest.raises(ValueError):
        list(extsort.sort_batches([trades, np.zeros(3)]))


def test_arrays(trades):
    assert_same(extsort.sort_array(array=trades, key="time"), by_time(trades))
    assert_same(trades, np.load("in.npy"))
    rows = np.asfortranarray([[1, 5], [0, 7], [1, 6]])
    assert extsort.sort_array(rows, key=[0, "1:desc"]).tolist() == [[0, 7], [1, 6], [1, 5]]
    assert extsort.sort_array(rows, key=0, sum=1, reverse=True).tolist() == [[1, 11], [0, 7]]
    assert extsort.sort_array(rows, key=-1, out=rows) is rows
    assert rows.tolist() == [[1, 5], [1, 6], [0, 7]]


def test_the_order_of_a_file(trades):
    report = extsort.argsort_file(src="in.npy", dst="order.npy", key=["symbol", "time:desc"])
    assert_same(np.load("order.npy"), np.lexsort([-trades["time"], trades["symbol"]]).astype("<i8"))
    assert isinstance(report, extsort.Report) and report.records == 5000


def test_progress_and_warnings(trades):
    seen = []
    extsort.sort_file("in.npy", "out.npy", key="time", progress=seen.append)
    assert (seen[0].phase, seen[-1].phase) == ("split", "output")
    assert seen[-1] == extsort.Progress(phase="output", done=trades.nbytes, total=trades.nbytes)
    with pytest.warns(extsort.SortWarning):
        extsort.sort_array(trades, temp_dir="absent")
    assert issubclass(extsort.SortWarning, UserWarning)


@pytest.mark.parametrize(
    "resources",
    [
        {"compress": "auto", "no_space_check": True, "memory": 3.5e7},
        {"compress": "none", "merger": "range-sort"},
    ],
)
def test_no_resources_change_the_result(trades, resources):
    report = extsort.sort_file("in.npy", "out.npy", key=1, chunk_size=8e3, **resources)
    assert_same(np.load("out.npy"), by_time(trades))
    types = {"scratch_bytes": int, "scratch_bytes_stored": int, "serial_time": float}
    assert {name: type(dataclasses.asdict(report)[name]) for name in types} == types


def test_keep_and_nulls(trades):
    extsort.sort_file("in.npy", "out.npy", key="symbol", unique=True, keep="last")
    assert_same(np.load("out.npy"), trades[[4999, 4997, 4998]])
    rows = np.array([[1, 0], [np.nan, 1], [2, 2]])
    assert extsort.sort_array(rows, key="0:nulls-first")[:, 1].tolist() == [1, 0, 2]
    assert extsort.sort_array(rows, key="0:nulls-last", reverse=True)[:, 1].tolist() == [2, 0, 1]


def test_lines_trailers_and_lists_of_files():
    Path("one").write_bytes("head\né1e1 ten\nb-.5\ntail\n".encode())
    Path("two").write_bytes(b"head\na  7 seven\nend\n")
    Path("list").write_text("one\ntwo\n")
    layout = {"format": "lines", "chars": True, "header": 1, "trailer": 1, "key": "1:num3"}
    layout["metadata"] = "first"
    extsort.sort_file(None, "out", files_from="list", **layout)
    assert Path("out").read_bytes().decode() == "head\nb-.5\na  7 seven\né1e1 ten\ntail\n"
    assert extsort.check_file("out", **layout).is_sorted


def test_las():
    laspy = pytest.importorskip("laspy")
    cloud = laspy.create(point_format=3)
    cloud.X, cloud.Y, cloud.Z = np.array([[1, 2, 3], [0, 0, 0], [5, -5, 0]])
    cloud.write("in.las")
    extsort.sort_file("in.las", "out.las", format="las", key="Z")
    assert list(laspy.read("out.las").X) == [2, 3, 1]


def test_fits():
    fits = pytest.importorskip("astropy.io.fits")
    fits.BinTableHDU.from_columns([fits.Column("mag", "E", array=[2, 1, 3])]).writeto("in.fits")
    extsort.sort_file("in.fits", "out.fits", format="fits", key="mag:desc")
    assert fits.getdata("out.fits")["mag"].tolist() == [3, 2, 1]


def test_a_file_is_shown():
    shown = extsort.show_file(src="in.npy", records=2, key="time")
    assert all(name in shown for name in TRADE.names)


def test_the_package_brings_the_program(trades):
    program = Path(sysconfig.get_path("scripts"), "extsort")
    subprocess.run([program, "sort", "in.npy", "-o", "out.npy", "--key", "time"], check=True)
    assert_same(np.load("out.npy"), by_time(trades))


def test_the_ray_driver_keeps_its_interface():
    pytest.importorskip("ray")
    inspect.signature(extsort.ray.sort).bind("in", "out", parts=2, format="lines", progress=print)
    assert "warnings" in {field.name for field in dataclasses.fields(extsort.ray.ClusterReport)}
