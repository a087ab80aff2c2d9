"""FITS tables that astropy writes, sorted, and read back by astropy."""

from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

import extsort

COUNT = 3000


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def catalogue(path, count=COUNT, heap=True, gap=0):
    """Its rows have an odd size, so that their order changes the checksum."""
    generator = np.random.default_rng(count)

    def integers(low, high, dtype, shape=count):
        return generator.integers(low, high, shape).astype(dtype)

    columns = [
        fits.Column("serial", "K", array=np.arange(count)),
        fits.Column("byte", "B", array=integers(0, 256, "u1")),
        fits.Column("short", "I", null=-1, array=integers(-3, 3, "i2")),
        fits.Column("unsigned", "J", bzero=2**31, array=integers(0, 2**32, "u4")),
        fits.Column("Mag", "E", unit="mag", array=generator.normal(size=count)),
        fits.Column("pair", "2D", array=generator.normal(size=(count, 2))),
        fits.Column("name", "5A", array=generator.choice(["", "a", "ab", "Zebra"], count)),
        fits.Column("flag", "L", array=integers(0, 2, "?")),
        fits.Column("wave", "C", array=np.zeros(count, "c8")),
    ]
    if heap:
        lists = np.array([np.arange(row % 5, dtype="i2") + row for row in range(count)], object)
        columns.append(fits.Column("list", "PI()", array=lists))
    table = fits.BinTableHDU.from_columns(columns)
    if gap:
        table.header["THEAP"] = table.header["NAXIS1"] * count + gap
    before = fits.PrimaryHDU(np.arange(300_000, dtype="i8") if heap else None)
    after = fits.ImageHDU(np.arange(300_000, dtype="i8"))
    fits.HDUList([before, table, after] if heap else [before, table]).writeto(path, checksum=True)
    return fits.getdata(path, 1, memmap=False)


def assert_holds(path, source_path, order):
    """The file has these rows of the source, its other units, and valid checksums."""
    assert Path(path).stat().st_size % 2880 == 0
    with fits.open(path) as found, fits.open(source_path) as source:
        found.verify("exception")
        assert [(unit.verify_datasum(), unit.verify_checksum()) for unit in found] == [
            (1, 1)
        ] * len(source)
        for name in source[1].columns.names:
            rows = source[1].data[name][order]
            assert [np.asarray(row).tolist() for row in found[1].data[name]] == [
                np.asarray(row).tolist() for row in rows
            ]
        for other in set(range(len(source))) - {1}:
            assert found[other].header == source[other].header
            assert np.array_equal(found[other].data, source[other].data)


def order_of(values):
    return np.argsort(np.asarray(values), kind="stable")


def test_every_kind_of_column_is_a_key():
    rows = catalogue("in.fits", count=200)
    for key, values in [
        *((name, rows[name]) for name in ("byte", "unsigned", "name", "flag")),
        ("short", np.where(rows["short"] == -1, 9, rows["short"])),
        ("MAG:desc", -rows["Mag"]),
        ("pair.1", rows["pair"][:, 1]),
        ("short:nulls-last", np.where(rows["short"] == -1, 9, rows["short"])),
        ("short:desc:nulls-first", np.where(rows["short"] == -1, -9, -rows["short"])),
    ]:
        extsort.sort_file("in.fits", "out.fits", key=key)
        assert_holds("out.fits", "in.fits", order_of(values))
    for key in ("wave", "list"):
        with pytest.raises(ValueError, match="cannot be part of a key"):
            extsort.sort_file("in.fits", "out.fits", key=key)


@pytest.mark.parametrize("gap", [0, 7])
def test_the_heap_and_the_checksums_follow_limits_folds_and_parts(gap):
    rows = catalogue("in.fits", gap=gap)
    spilling = {"key": "byte", "memory": "8M", "chunk_size": "20K"}
    order = order_of(rows["byte"])

    extsort.sort_file("in.fits", "out.fits", limit=101, **spilling)
    assert_holds("out.fits", "in.fits", order[:101])

    extsort.sort_file("in.fits", "out.fits", unique=True, keep="last", **spilling)
    lasts = COUNT - 1 - np.unique(rows["byte"][::-1], return_index=True)[1]
    assert_holds("out.fits", "in.fits", lasts)

    extsort.sort_file("in.fits", "parts", parts=2, **spilling)
    for part, half in zip(sorted(Path("parts").iterdir()), np.split(order, 2), strict=True):
        assert_holds(part, "in.fits", half)


def test_a_negative_scale_turns_the_order_round():
    table = fits.BinTableHDU.from_columns([fits.Column("depth", "I", array=[1, 3, 2])])
    table.writeto("in.fits")
    saved = Path("in.fits").read_bytes()
    end = b"END".ljust(160)
    at = saved.rindex(end)
    cards = b"TSCAL1  =              -2.5D-1".ljust(80) + end[:80]
    Path("in.fits").write_bytes(saved[:at] + cards + saved[at + 160 :])
    extsort.sort_file("in.fits", "out.fits", key="depth")
    assert fits.getdata("out.fits")["depth"].tolist() == [-0.75, -0.5, -0.25]


def test_several_inputs():
    rows = catalogue("in.fits", heap=False)
    Path("twin.fits").write_bytes(Path("in.fits").read_bytes())
    report = extsort.sort_file(["in.fits", "twin.fits"], "out.fits", key="Mag")
    assert report.warnings == []
    assert_holds("out.fits", "in.fits", order_of(np.tile(rows["Mag"], 2)) % COUNT)

    catalogue("heap.fits", count=5)
    catalogue("more.fits", count=6)
    with pytest.raises(ValueError, match=r"heap\.fits: its columns differ"):
        extsort.sort_file(["in.fits", "heap.fits"], "out.fits")
    with pytest.raises(ValueError, match=r"more\.fits: .* a heap of its own"):
        extsort.sort_file(["heap.fits", "more.fits"], "out.fits")


def test_a_later_input_s_other_table_is_not_destroyed() -> None:
    table = fits.BinTableHDU.from_columns([fits.Column("n", "J", array=[2, 1])])
    table.writeto("a.fits")
    fits.HDUList([fits.PrimaryHDU(), table, table.copy()]).writeto("b.fits")
    saved = Path("b.fits").read_bytes()
    with pytest.raises(ValueError, match=r"b\.fits: its extension 2 would be lost"):
        extsort.sort_file(["a.fits", "b.fits"], "b.fits")
    assert Path("b.fits").read_bytes() == saved


def test_a_file_without_a_binary_table_is_refused():
    fits.TableHDU.from_columns([fits.Column("n", "I5", array=[2, 1])]).writeto("ascii.fits")
    fits.CompImageHDU(np.arange(100, dtype="i4").reshape(10, 10)).writeto("tiles.fits")
    for name, only in [("ascii.fits", "an ASCII table"), ("tiles.fits", "images")]:
        with pytest.raises(ValueError, match=f"no binary table to sort, only {only}"):
            extsort.sort_file(name, "out.fits")
