"""sort_file, merge_files and check_file against NumPy."""

import os
import subprocess
import sys
import zlib

import numpy as np
import pytest

import extsort
from samples import KEY, TRADE, by_key, memory_growth, names, same, saved, trades


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.npy"


def test_ten_times_the_budget_equals_lexsort_within_the_budget(tmp_path, out):
    budget = 8 << 20
    records = trades(10 * budget // TRADE.itemsize + 1)
    paths = str(saved(tmp_path / "in.npy", records)), str(out)
    work = f"assert extsort.sort_file(*{paths}, key={KEY}, memory={budget}).runs > 10"
    assert memory_growth(work) <= budget + (16 << 20)
    assert same(np.load(out), by_key(records))


def test_a_key_may_be_a_number_and_a_size_a_float(tmp_path, out):
    records = trades(1000)
    source = saved(tmp_path / "in.npy", records)
    report = extsort.sort_file(source, out, key=[0, "time:desc"], memory=4e7, limit=1e2)
    assert report.memory == 40_000_000
    assert same(np.load(out), by_key(records)[:100])
    assert extsort.check_file(out, key=-4, memory=np.float32(1e8), no_space_check=True)
    extsort.sort_file(saved(source, np.array([[1, 9], [2, 8]])), out, key=1, memory=1e8 / 3)
    assert np.load(out).tolist() == [[2, 8], [1, 9]]


def test_the_report(tmp_path, out):
    source = saved(tmp_path / "in.npy", trades(1000))
    report = extsort.sort_file(source, out, limit=10, memory="64M", threads=1)
    assert (report.records, report.records_out, report.record_size) == (1000, 10, TRADE.itemsize)
    assert (report.memory, report.threads, report.runs) == (64 << 20, 1, 0)
    assert (report.backend, report.warnings) == ("bypass", [])
    assert report.total_time >= report.output_time > 0


@pytest.mark.parametrize("dtype", ["u1", ">i2", "<f2", "<f8", "S3", "U2", "M8[s]", "?"])
@pytest.mark.parametrize("count", [0, 1, 500])
def test_a_plain_array_sorts_in_place_as_np_sort_does(tmp_path, dtype, count):
    values = np.random.default_rng(1).integers(-99, 99, count).astype(dtype)
    if values.dtype.kind in "fM":
        values[::7] = "nan" if values.dtype.kind == "f" else "NaT"
    path = saved(tmp_path / "a.npy", values)
    extsort.sort_file(path, path)
    assert same(np.load(path), np.sort(values, kind="stable"))


@pytest.mark.parametrize(
    "dtype",
    [
        TRADE,
        np.dtype(TRADE.descr, align=True),
        np.dtype([("it's", "u1"), *TRADE.descr, ("\N{GREEK SMALL LETTER PI}", "<f4", (2,))]),
    ],
)
def test_a_raw_file_takes_a_dtype_and_a_header(tmp_path, out, dtype):
    records = np.zeros(500, dtype)
    records[list(TRADE.names)] = trades(500, times=5)
    (tmp_path / "raw").write_bytes(b"head" + records.tobytes())
    extsort.sort_file(tmp_path / "raw", out, dtype=dtype, header=4, key=KEY)
    assert out.read_bytes()[:4] == b"head"
    assert np.array_equal(np.fromfile(out, dtype, offset=4), by_key(records))


def test_a_sub_array_dtype_sorts_by_its_elements(tmp_path, out):
    rows = np.random.default_rng(2).integers(-300, 300, (400, 2), dtype=np.int32)
    rows.tofile(tmp_path / "raw")
    extsort.sort_file(tmp_path / "raw", out, dtype=(np.int32, 2))
    assert np.fromfile(out, (np.int32, 2)).tolist() == sorted(rows.tolist())


def test_text_with_a_layout_file_and_a_sum(tmp_path):
    out = tmp_path / "out"
    (tmp_path / "sales.toml").write_text(
        'format = "text"\nheader = 1\nkey = ["region"]\nfields = [\n'
        '{ name = "region", offset = 0, type = "bytes1" },\n'
        '{ name = "amount", offset = 1, type = "dec3" }]\n'
    )
    (tmp_path / "sales").write_text("title\nW 12\nE  5\nW 30\n")
    extsort.sort_file(tmp_path / "sales", out, layout=tmp_path / "sales.toml", sum="amount")
    assert out.read_text() == "title\nE  5\nW 42\n"


def test_a_list_of_fields_is_summed(tmp_path, out):
    (tmp_path / "raw").write_bytes(b"w12e34w56")
    extsort.sort_file(tmp_path / "raw", out, record_size=3, sum=["1:dec1", "2:dec1"])
    assert out.read_bytes() == b"e34w68"


def test_a_record_size_with_an_offset_key_in_reverse(tmp_path, out):
    (tmp_path / "raw").write_bytes(b"a1b3c1d2")
    extsort.sort_file(tmp_path / "raw", out, record_size=2, key="1:u8", reverse=True)
    assert out.read_bytes() == b"b3d2a1c1"


def test_unique_keeps_the_first_of_each_key(tmp_path, out):
    records = trades(2000)
    extsort.sort_file(saved(tmp_path / "in.npy", records), out, key="time", unique=True)
    assert same(np.load(out), records[np.unique(records["time"], return_index=True)[1]])


def test_several_inputs_into_parts(tmp_path):
    records = trades(3000, times=5)
    inputs = (saved(tmp_path / f"{n}.npy", piece) for n, piece in enumerate(np.split(records, 3)))
    extsort.sort_file(inputs, tmp_path / "parts", key=KEY, parts=2)
    assert names(tmp_path / "parts") == ["part-00000", "part-00001"]
    for number, expected in enumerate(np.split(by_key(records), 2)):
        assert same(np.load(tmp_path / "parts" / f"part-0000{number}"), expected)


@pytest.mark.parametrize("backend", ["pread", "bypass"])
@pytest.mark.parametrize("merger", ["loser-tree", "priority-queue"])
def test_means_and_tuning_leave_the_result_alone(tmp_path, out, backend, merger):
    records = trades(10_000, times=5)
    report = extsort.sort_file(
        saved(tmp_path / "in.npy", records),
        out,
        key=KEY,
        backend=backend,
        merger=merger,
        temp_dir=[tmp_path, tmp_path],
        chunk_size=1000 * TRADE.itemsize,
        read_size="8K",
        write_size="8K",
        writer_depth=np.int64(1),
        limit=None,
    )
    assert (report.backend, report.runs) == (backend, 10)
    assert same(np.load(out), by_key(records))
    assert names(tmp_path) == ["in.npy", "out.npy"]


def test_paths_of_every_kind(tmp_path):
    source = saved(tmp_path / "a b.npy", np.array([2, 1]))
    not_utf8 = os.fsencode(tmp_path) + b"/\xff"
    extsort.sort_file(str(source), not_utf8)
    extsort.sort_file(os.fsdecode(not_utf8), source, reverse=False)
    assert np.load(source).tolist() == [1, 2]


def test_merge_equals_the_sort_and_refuses_disorder(tmp_path, out):
    records = trades(3000, times=5)
    pieces = np.split(records, 3)
    inputs = [saved(tmp_path / f"{n}.npy", by_key(piece)) for n, piece in enumerate(pieces)]
    assert extsort.merge_files(inputs, out, key=KEY).runs == 3
    assert same(np.load(out), by_key(records))
    with pytest.raises(ValueError, match=r"\.npy: not sorted"):
        extsort.merge_files(inputs, out, key="price")
    assert same(np.load(out), by_key(records))


def test_check(tmp_path):
    values = np.array([1, 1, 3, 2, 5], "<u4")
    path = saved(tmp_path / "a.npy", values)
    checksum = sum(zlib.crc32(value.tobytes()) for value in values)
    report = extsort.check_file(path)
    assert not report and not report.is_sorted
    assert report == extsort.CheckReport(
        records=5, duplicates=1, unordered=1, first_unordered=3, checksum=checksum
    )
    extsort.sort_file(path, path, reverse=True)
    report = extsort.check_file(path, reverse=True)
    assert report and (report.first_unordered, report.checksum) == (None, checksum)


def test_ray_is_imported_on_first_use_and_says_how_to_get_it():
    script = "import sys, extsort; assert 'ray' not in sys.modules; sys.modules['ray'] = None; "
    ran = subprocess.run(
        [sys.executable, "-c", script + "extsort.ray"], capture_output=True, check=False
    )
    assert b"pip install 'typed-extsort[ray]'" in ran.stderr
