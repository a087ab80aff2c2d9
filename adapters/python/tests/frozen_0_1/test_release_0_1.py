"""Calls written against release 0.1.0.

Every later release must pass them as they are: never edit this folder. They pin results, and the
names and types of report entries. They pin no count of runs, passes or bytes, no wording of a
message, and no refusal of what a later release could serve.
"""

import dataclasses
import errno
import inspect
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import extsort

STORED = Path(__file__).parents[4] / "tests/frozen_0_1/stored"
TRADE = np.dtype([("symbol", "S2"), ("time", "<i8"), ("size", ">u4")])


@pytest.fixture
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


def assert_holds(path, expected):
    found = np.load(path)
    assert found.dtype == expected.dtype
    assert found.tobytes() == expected.tobytes()


def test_keys_and_paths(trades):
    extsort.sort_file("in.npy", Path("out.npy"), key=["symbol", "time:desc"], memory="64MiB")
    assert_holds("out.npy", trades[np.lexsort([-trades["time"], trades["symbol"]])])
    extsort.sort_file(src=[b"in.npy", Path("in.npy")], dst=b"in.npy", key="time", format="npy")
    assert_holds("in.npy", by_time(np.concatenate([trades, trades], dtype=TRADE)))


@pytest.mark.parametrize(
    "means",
    [
        {"memory": 16 << 20, "threads": 2, "temp_dir": ".", "chunk_size": "8KiB"},
        {"memory": "25%", "temp_dir": [".", Path(".")], "backend": "pread", "chunk_size": 8000},
        {"merger": "priority-queue", "chunk_size": 8000, "read_size": "16K", "write_size": 16384},
        {"merger": "loser-tree", "writer_depth": 1, "memory": None, "backend": None},
    ],
)
def test_no_means_change_the_result(trades, means):
    extsort.sort_file("in.npy", "out.npy", key="time", **means)
    assert_holds("out.npy", by_time(trades))


def test_reverse_unique_sum_and_limit(trades):
    extsort.sort_file("in.npy", "out.npy", key="symbol", unique=True, reverse=True, limit=2)
    assert_holds("out.npy", trades[[0, 2]])
    extsort.sort_file("in.npy", "out.npy", key="symbol", sum="size")
    assert np.load("out.npy")["size"].tolist() == [sum(range(n, 5000, 3)) for n in (1, 2, 0)]


def test_parts_merge_again(trades):
    extsort.sort_file("in.npy", "parts", key="time", parts=2)
    assert_holds("parts/part-00001", by_time(trades)[2500:])
    extsort.merge_files(src=sorted(Path("parts").iterdir()), dst="out.npy", key="time")
    assert_holds("out.npy", by_time(trades))


def test_rows_and_floats(trades):
    np.save("rows.npy", np.array([[np.nan, 1], [0.0, 2], [-0.0, 3], [-np.inf, 4]]))
    extsort.sort_file("rows.npy", "out.npy", key="0")
    assert np.load("out.npy")[:, 1].tolist() == [4, 2, 3, 1]


def test_raw_and_text(trades):
    Path("raw").write_bytes(b"##" + trades.tobytes())
    for layout in [{"dtype": TRADE, "key": "time"}, {"record_size": 14, "key": "2:i64"}]:
        extsort.sort_file("raw", "out", header=2, **layout)
        assert Path("out").read_bytes() == b"##" + by_time(trades).tobytes()
    Path("text").write_text("head\nb\na\n")
    extsort.sort_file("text", "out", format="text", header=1)
    assert Path("out").read_text() == "head\na\nb\n"


def test_stored_files_open(trades):
    extsort.merge_files(sorted((STORED / "npy-parts").iterdir()), "out.npy")
    assert np.load("out.npy").tolist() == [(1, 5), (2, 9), (3, 7), (3, 8)]
    parts = sorted((STORED / "text-parts").iterdir())
    extsort.sort_file(parts, "out", layout=STORED / "sales.toml", key="region", sum=["amount"])
    assert Path("out").read_text() == "AREA AMOUNT\neast      2\nwest    190\n"


def test_the_report_has_its_entries(trades):
    report = extsort.sort_file("in.npy", "out.npy", limit=7, memory="16M", backend="pread")
    assert (report.records, report.records_out, report.record_size) == (5000, 7, 14)
    assert (report.memory, report.backend) == (16 << 20, "pread")
    assert report.total_time == report.split_time + report.merge_time + report.output_time
    types = {
        int: "records records_out record_size runs passes bytes_read bytes_written ranges "
        "smallest_range largest_range memory threads",
        float: "split_time merge_time output_time io_wait",
        str: "backend",
        list: "fallbacks warnings",
    }
    entries = {}
    for kind, names in types.items():
        for name in names.split():
            entries[name] = dataclasses.asdict(report)[name]
            assert type(entries[name]) is kind, name
    assert isinstance(report, extsort.Report)
    assert extsort.Report(**entries).records == 5000
    assert isinstance(extsort.__version__, str)


def test_a_check_counts_and_sums(trades):
    Path("raw").write_bytes(b"cabb")
    report = extsort.check_file(src="raw", record_size=1)
    assert not report and not report.is_sorted
    checksum = sum(zlib.crc32(bytes([byte])) for byte in b"cabb")
    entries = {"records": 4, "duplicates": 1, "unordered": 1, "first_unordered": 1}
    assert report == extsort.CheckReport(**entries, checksum=checksum, warnings=[])
    report = extsort.check_file("in.npy", key="size:desc", reverse=True)
    assert report and report.is_sorted and report.first_unordered is None


def test_exceptions_keep_their_classes(trades):
    with pytest.raises(FileNotFoundError) as missing:
        extsort.sort_file("absent.npy", "out.npy")
    assert (missing.value.errno, missing.value.filename) == (errno.ENOENT, "absent.npy")
    with pytest.raises(ValueError):
        extsort.merge_files("in.npy", "out.npy", key="time")
    with pytest.raises(ValueError):
        extsort.sort_file("in.npy", "out.npy", key="no such field")
    with pytest.raises(TypeError):
        extsort.sort_file("in.npy", "out.npy", no_such_keyword=1)
    Path("raw").write_bytes(b"a\xffa\xff")
    with pytest.raises(OverflowError):
        extsort.sort_file("raw", "out.npy", record_size=2, key="0:u8", sum="1:u8")
    assert not os.path.exists("out.npy")


def test_the_ray_driver_keeps_its_interface():
    pytest.importorskip("ray")
    signature = inspect.signature(extsort.ray.sort)
    signature.bind("in.npy", "out", parts=2, key="time", unique=True, memory="1G")
    signature.bind(inputs=["in.npy"], output_dir="out", parts=2)
    entries = {"records": 2, "records_out": 1, "parts": [Path("out")], "sorts": [], "merges": []}
    assert entries.items() <= dataclasses.asdict(extsort.ray.ClusterReport(**entries)).items()
