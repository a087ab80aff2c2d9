"""LAS files that laspy writes, sorted, and read back by laspy."""

import struct
from pathlib import Path

import laspy
import numpy as np
import pytest
from laspy.vlrs.vlrlist import VLRList

import extsort

FORMATS = [("1.1", 0), ("1.1", 1), ("1.2", 2), ("1.2", 3), ("1.3", 4), ("1.3", 5), ("1.4", 1)]
FORMATS += [("1.4", number) for number in range(6, 11)]
FORMATS += [("1.5", 6)]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cloud(path, version="1.4", point_format=6, count=500, evlr=b"last", **header_values):
    """Every field is random."""
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales = np.array([0.01, 0.001, 0.25])
    header.offsets = np.array([5000.0, -20.0, 0.0])
    header.vlrs.append(laspy.VLR("tests", 7, record_data=b"first"))
    header.add_extra_dims(
        [laspy.ExtraBytesParams("height", "i2"), laspy.ExtraBytesParams("normal", "3u1")]
    )
    for name, value in header_values.items():
        setattr(header, name, value)
    generator = np.random.default_rng(count)
    dtype = header.point_format.dtype()
    array = np.frombuffer(generator.bytes(count * dtype.itemsize), dtype).copy()
    for name in dtype.names:
        if dtype[name].kind == "f":
            array[name] = generator.normal(size=count)
    data = laspy.LasData(header, laspy.PackedPointRecord(array, header.point_format))
    if version >= "1.4":
        data.evlrs = VLRList([laspy.VLR("tests", 8, record_data=evlr)])
    data.write(path)
    return laspy.read(path)


def assert_holds(path, expected, source):
    """The file has these points, a header that is true of them, and the rest of `source`."""
    found = laspy.read(path)
    assert found.points.array.tobytes() == expected.tobytes()
    header = found.header
    assert header.point_count == len(expected)
    if len(expected):
        assert header.mins == pytest.approx(found.xyz.min(axis=0), abs=1e-6)
        assert header.maxs == pytest.approx(found.xyz.max(axis=0), abs=1e-6)
    returns = 15 if header.version.minor >= 4 else 5
    counts = np.bincount(np.array(found.return_number), minlength=16)[1 : returns + 1]
    assert header.number_of_points_by_return[:returns].tolist() == counts.tolist()
    if header.version.minor >= 5:
        times = (found.gps_time.min(), found.gps_time.max())
        assert (header.min_gps_time, header.max_gps_time) == times
    # The bounds of extra fields hold only for the points that they were written for.
    if len(expected) == len(source):
        assert contents(found.vlrs) == contents(source.vlrs)
    else:
        assert contents(found.vlrs.get_by_id("tests")) == contents(source.vlrs.get_by_id("tests"))
        assert found.point_format == source.point_format
        [described] = found.vlrs.get("ExtraBytesVlr")
        assert all(field.min is field.max is None for field in described.extra_bytes_structs)
    assert contents(found.evlrs) == contents(source.evlrs)


def contents(vlrs):
    return [(vlr.user_id, vlr.record_id, vlr.record_data_bytes()) for vlr in vlrs or []]


def by(data, values):
    return data.points.array[np.argsort(np.array(values), kind="stable")]


@pytest.mark.parametrize(("version", "point_format"), FORMATS)
def test_every_field_of_every_format_is_a_key(version, point_format):
    source = cloud("in.las", version, point_format, count=100)
    for name in [*source.point_format.standard_dimension_names, "x", "y", "z", "height"]:
        extsort.sort_file("in.las", "out.las", key=name, backend="pread")
        assert_holds("out.las", by(source, source[name]), source)
    extsort.sort_file("in.las", "out.las", key="normal.2:desc", limit=9)
    assert_holds("out.las", by(source, 255 - source.normal[:, 2])[:9], source)


def test_morton():
    source = cloud("in.las")
    x, y = (np.array(axis).view("u4").astype("u8") ^ (1 << 31) for axis in (source.X, source.Y))
    code = sum((x >> bit & 1) << 2 * bit | (y >> bit & 1) << 2 * bit + 1 for bit in range(32))
    extsort.sort_file("in.las", "out.las", key="morton")
    assert_holds("out.las", by(source, code), source)


@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 7)])
def test_the_header_follows_folds_parts_and_several_inputs(version, point_format):
    source = cloud("in.las", version, point_format, count=20_000, evlr=b"long" * 700_000)
    other = cloud("other.las", version, point_format, count=77)
    cloud("empty.las", version, point_format, count=0)
    spilling = {"memory": "8M", "chunk_size": "100K"}

    extsort.sort_file("in.las", "out.las", key="user_data", unique=True, **spilling)
    firsts = np.unique(source.user_data, return_index=True)[1]
    assert_holds("out.las", source.points.array[firsts], source)

    extsort.sort_file("in.las", "out.las", limit=0)
    assert_holds("out.las", source.points.array[:0], source)

    both = np.concatenate([source.points.array, other.points.array])
    both = both[np.argsort(both["Z"], kind="stable")]
    extsort.sort_file(["in.las", "empty.las", "other.las"], "parts", key="Z", parts=3, **spilling)
    parts = sorted(Path("parts").iterdir())
    for part, points in zip(parts, np.array_split(both, 3), strict=True):
        assert_holds(part, points, source)

    extsort.merge_files(parts, "in.las", key="Z")
    assert_holds("in.las", both, source)


def test_a_plain_sort_changes_nothing_but_the_order():
    source = cloud("in.las", "1.2", 1)
    # laspy writes no version 1.0, which differs only in its number.
    saved = bytearray(Path("in.las").read_bytes())
    saved[25] = 0
    Path("in.las").write_bytes(saved)
    extsort.sort_file("in.las", "out.las", key="gps_time")
    header = saved[: source.header.offset_to_point_data]
    assert Path("out.las").read_bytes() == header + by(source, source.gps_time).tobytes()


def test_waveforms_move_with_the_end_of_the_points():
    cloud("in.las", "1.3", 4)
    saved = bytearray(Path("in.las").read_bytes())
    waveforms = struct.pack("<2x16sHQ32x", b"LASF_Spec", 65535, 5) + b"waves"
    saved[6] |= 2
    struct.pack_into("<Q", saved, 227, len(saved))
    Path("in.las").write_bytes(saved + waveforms)
    extsort.sort_file("in.las", "out.las", limit=3)
    found = Path("out.las").read_bytes()
    assert found[struct.unpack_from("<Q", found, 227)[0] :] == waveforms
    with pytest.raises(ValueError, match="waveforms of its own"):
        extsort.sort_file(["in.las", "out.las"], "both.las")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"point_format": 7}, "point format is 7, not 6"),
        ({"scales": np.ones(3)}, "its scale"),
        ({"offsets": np.ones(3)}, "its offset"),
    ],
)
def test_inputs_must_agree(other, message):
    cloud("in.las")
    cloud("other.las", **other)
    with pytest.raises(ValueError, match=f"other.las: .*{message}"):
        extsort.sort_file(["in.las", "other.las"], "out.las")


def test_a_float_s_no_data_is_a_null() -> None:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.add_extra_dim(laspy.ExtraBytesParams("depth", "f4", no_data=[-9999]))
    data = laspy.LasData(header)
    data.X = np.arange(3)
    data.depth = np.array([2, -9999, 1], "f4")
    data.write("in.las")
    extsort.sort_file("in.las", "out.las", key="depth")
    assert laspy.read("out.las").depth.tolist() == [1, 2, -9999]
