"""Lists, columns and tables are sorted with exactly their values, or refused."""

import io
from collections import deque
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from astropy.utils.masked import Masked

import extsort

# As floats these two are equal.
IDS = [2**53 + 1, 2**53]
MIXED = {"id": IDS, "price": [0.5, 1.5]}
ALIKE = {"id": IDS, "count": [1, 2]}
NOON = datetime(2020, 1, 1, 12, tzinfo=UTC)


class Dataset:
    """As a variable of netCDF, it states the dtype that is stored and gives what that means."""

    def __init__(self, dtype, values):
        self.dtype, self.shape, self.values = np.dtype(dtype), values.shape, values

    def __getitem__(self, rows):
        return self.values[rows]


def fits_rows(column):
    file = io.BytesIO()
    fits.BinTableHDU.from_columns([column]).writeto(file)
    return fits.HDUList.fromstring(file.getvalue())[1].data


REFUSED = {
    "columns of float64 and int64.*structured array": [
        pd.DataFrame(MIXED),
        pd.DataFrame(MIXED).set_axis(["a", "a"], axis=1),
        pl.DataFrame(MIXED),
        pa.table(MIXED),
        pa.record_batch(MIXED),
    ],
    "columns of int64 and uint64": [pd.DataFrame(ALIKE).astype({"count": "u8"})],
    "has nulls.*fill or drop": [
        pd.array([*IDS, None], "Int64"),
        pd.Series([*IDS, None], dtype="Int64"),
        pd.Series([*IDS, None], dtype="int64[pyarrow]"),
        pd.Index([*IDS, None], dtype="Int64"),
        pd.DataFrame({"id": pd.array([*IDS, None], "Int64")}),
        pl.Series([*IDS, None]),
        pl.Series([1.0, None]),
        pl.DataFrame({"id": [*IDS, None]}),
        pa.array([*IDS, None]),
        pa.chunked_array([IDS, [None]], pa.int64()),
        pa.table({"id": [*IDS, None]}),
        [pa.array([1, None])],
    ],
    "which NumPy lacks": [
        pd.Series(pd.Categorical([1, 2], categories=[2, 1], ordered=True)),
        pl.Series(IDS, dtype=pl.Int128),
        pl.DataFrame(MIXED).to_struct(),
        pl.Series([NOON]),
        pa.array([NOON]),
    ],
    "mask would be lost": [
        Masked(np.array([2, 1]), mask=[True, False]),
        MaskedColumn([2, 1], mask=[True, False]),
        Table({"id": MaskedColumn([2, 1], mask=[True, False])}),
        [np.ma.array([2, 1], mask=[True, False])],
        Dataset("i8", np.ma.array([2, 1], mask=[True, False])),
    ],
    "the unit 'km'": [[2, 1] * units.km, Table({"far": [2, 1] * units.km}), [[2, 1] * units.km]],
    "its slices have float64": [Dataset("i2", np.array([0.5, 0.25]))],
    "decodes its field 'n'": [fits_rows(fits.Column("n", "I", bzero=2**15, array=np.uint16([1])))],
    "which would become.*make the array yourself": [
        [2**53 + 1, 0.5],
        [2**63 + 1, -1],
        deque([2**53 + 1, 0.5]),
        [(2**53 + 1, 0.5), (2**53, 1.5)],
        [np.int64(2**53 + 1), 0.5],
        [np.array(IDS), np.array([0.5, 1.5])],
        [10, "9"],
        [0.5, "9"],
        [b"a", "b"],
        [b"a\0", b"a"],
    ],
}


@pytest.mark.parametrize(
    ("given", "message"), [(one, message) for message, many in REFUSED.items() for one in many]
)
def test_what_would_lose_something_is_refused(given, message):
    with pytest.raises(TypeError, match=message):
        extsort.sort_array(given)
    with pytest.raises(TypeError):
        list(extsort.sort_batches([given]))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, Table])
def test_batches_name_what_works_for_a_table(table):
    for given in table(MIXED), [table(MIXED)]:
        with pytest.raises(TypeError, match="give a structured array"):
            list(extsort.sort_batches(given))


def test_what_the_refusal_names_works():
    table = pa.table(MIXED)
    for rows in (
        pd.DataFrame(MIXED).to_records(index=False),
        pl.DataFrame(MIXED).to_numpy(structured=True),
        np.rec.fromarrays(table.columns, names=table.column_names),
    ):
        assert extsort.sort_array(rows, key="id").tolist() == [(2**53, 1.5), (2**53 + 1, 0.5)]
    far = [2, 1] * units.km
    extsort.sort_array(np.asarray(far), out=np.asarray(far))
    assert (far == [1, 2] * units.km).all()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (pd.DataFrame(ALIKE), [[2**53, 2], [2**53 + 1, 1]]),
        (pl.DataFrame(ALIKE), [[2**53, 2], [2**53 + 1, 1]]),
        (pa.table(ALIKE), [[2**53, 2], [2**53 + 1, 1]]),
        (Table(MIXED), [(2**53, 1.5), (2**53 + 1, 0.5)]),
        (pd.Series(IDS, index=[0.5, 9.5]), IDS[::-1]),
        (pd.Series(IDS, dtype="Int64"), IDS[::-1]),
        (pl.Series(IDS), IDS[::-1]),
        (pl.Series(["b", "a"]), ["a", "b"]),
        (pl.Series([NOON.replace(tzinfo=None)]), [NOON.replace(tzinfo=None)]),
        (pa.array([date(2020, 1, 1)]), [date(2020, 1, 1)]),
        (pa.chunked_array([[1.5], [0.5]]), [0.5, 1.5]),
        (Dataset("i8", np.ma.array([2, 1])), [1, 2]),
        (Dataset(">i8", np.array([2, 1], "<i8")), [1, 2]),
        (fits_rows(fits.Column("n", "K", array=IDS)), [(2**53,), (2**53 + 1,)]),
        (np.rec.fromrecords([(2, 0), (1, 0)], names="mask,unit"), [(1, 0), (2, 0)]),
        ([2**53, 0.5, True], [0.5, 1, 2**53]),
        ([2**63 + 1, 2**63], [2**63, 2**63 + 1]),
        ([(2, 0.5), (1, np.float32(1.5))], [[1, 1.5], [2, 0.5]]),
        (["b", "aa"], ["aa", "b"]),
        (range(2, 0, -1), [1, 2]),
    ],
)
def test_what_loses_nothing_is_sorted(given, expected):
    assert extsort.sort_array(given).tolist() == expected


def test_a_masked_out_is_refused():
    with pytest.raises(TypeError, match="out is masked"):
        extsort.sort_array([2, 1], out=Masked(np.array([0, 0]), mask=[True, False]))
