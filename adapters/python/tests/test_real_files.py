"""Arrays as pandas saves them, lines, trailers, lists of files, and a look at a file."""

from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

import extsort
from samples import same, saved, trades


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((200_000, 3), "<f8"),
        ((3, 50), ">i2"),
        ((1, 2, 3), "u1"),
        ((900, 4, 3, 2), "<i4"),
        ((1100, 1000), "<f4"),
        ((0, 3), "<f8"),
    ],
)
def test_fortran_order(shape, dtype):
    array = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)
    np.save("in.npy", np.asfortranarray(array))
    np.save("c.npy", array)
    key = ".".join("1" for _ in shape[1:])
    extsort.sort_file(["in.npy", "c.npy"], "out.npy", key=key, memory="4M")
    both = np.concatenate([array, array], dtype=dtype)
    column = both[(slice(None), *(1 for _ in shape[1:]))]
    assert same(np.load("out.npy"), both[np.argsort(column, kind="stable")])


def test_keep_last():
    records = trades(5000)
    lasts = records[::-1][np.unique(records["time"][::-1], return_index=True)[1]]
    options = {"key": "time", "keep": "last", "chunk_size": "8K"}
    extsort.sort_file(saved("in.npy", records), "out.npy", unique=True, **options)
    assert same(np.load("out.npy"), lasts)

    extsort.sort_file("in.npy", "out.npy", sum="serial", **options)
    lasts["serial"] = [records["serial"][records["time"] == time].sum() for time in lasts["time"]]
    assert same(np.load("out.npy"), lasts)
    with pytest.raises(ValueError, match="unique, count or sum"):
        extsort.sort_file("in.npy", "out.npy", **options)


def test_a_trailer_and_a_list_of_files():
    Path("one").write_text("HDR\nzed\nabe\nTRL\n")
    Path("two").write_text("HDR\nmia\nEND\n")
    Path("list").write_text("one\ntwo\n")
    layout = {"format": "text", "header": 1, "trailer": 1, "metadata": "first"}
    for src in (None, []):
        extsort.sort_file(src, "out", files_from="list", **layout)
        assert Path("out").read_text() == "HDR\nabe\nmia\nzed\nTRL\n"
    assert extsort.check_file("two", files_from=Path("list"), **layout).records == 4


def test_lines_of_any_length():
    Path("in").write_bytes("\N{GREEK SMALL LETTER PI}2 two\na3\nb1 one\n".encode())
    report = extsort.sort_file("in", "out", format="lines", chars=True, key="1:num1")
    assert Path("out").read_bytes().decode() == "b1 one\n\N{GREEK SMALL LETTER PI}2 two\na3\n"
    assert (report.records, report.record_size) == (3, 0)
    with pytest.raises(ValueError, match="sort_batches needs records of one size"):
        next(extsort.sort_batches("in", format="lines"))
    with pytest.raises(ValueError, match="argsort_file needs records of one size"):
        extsort.argsort_file("in", "order", format="lines")


def test_compress_and_no_space_check():
    np.save("in.npy", np.arange(200_000)[::-1])
    options = {"chunk_size": "200K", "no_space_check": True}
    plain = extsort.sort_file("in.npy", "out.npy", compress="none", **options)
    assert plain.scratch_bytes_stored >= plain.scratch_bytes > 0
    packed = extsort.sort_file("in.npy", "out.npy", compress="auto", **options)
    assert 0 < packed.scratch_bytes_stored < packed.scratch_bytes / 2


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "15m", "s", "ms", "us", "ns", "as"])
def test_times_are_shown_as_numpy_prints_them(unit):
    times = np.array([0, 1234, -1234, "NaT"], f"M8[{unit}]")
    shown = extsort.show_file(saved("in.npy", times))
    assert shown.split()[-4:] == [str(time) for time in times]


def test_a_column_has_a_number_in_any_file():
    table = np.array([(1, 5), (2, 4), (3, 6)], [("a", "i2"), ("b", "i2")])
    fits.BinTableHDU(table).writeto("in.fits")
    for key, expected in [(1, [2, 1, 3]), (-1, [2, 1, 3]), ("#0:desc", [3, 2, 1])]:
        extsort.sort_file("in.fits", "out.fits", key=key)
        assert fits.getdata("out.fits", memmap=False)["a"].tolist() == expected
        assert extsort.sort_array(table, key=key)["a"].tolist() == expected
    with pytest.raises(ValueError, match="the fields are a, b"):
        extsort.sort_file("in.fits", "out.fits", key=2)

    table.tofile("raw")
    fields = 'fields = [{ name = "b", offset = 2, type = "i16" }]'
    Path("layout.toml").write_text(f"record_size = 4\n{fields}")
    extsort.sort_file("raw", "raw", layout="layout.toml", key=0)
    assert np.fromfile("raw", table.dtype)["a"].tolist() == [2, 1, 3]


@pytest.mark.filterwarnings("error")
def test_the_metadata_that_h5py_gives_strings_is_kept_without_a_warning():
    name = np.dtype("S2", metadata={"h5py_encoding": "ascii"})
    found = extsort.sort_array(np.array([(b"b",), (b"a",)], [("name", name)]))
    assert found.tolist() == [(b"a",), (b"b",)]
    assert found.dtype["name"].metadata == name.metadata
