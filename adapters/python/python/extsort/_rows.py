"""Rows of NumPy arrays as the engine's records."""

import io
import os
import warnings
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Row: TypeAlias = np.dtype[Any]
"""The dtype of one row. Its `base` is the array's dtype, and its `shape` the other axes."""

# The engine's limit. NumPy's own is lower.
_MAX_HEADER_SIZE = 1 << 20


class Sliceable(Protocol):
    """A NumPy array, or what gives one for a slice of its rows, as h5py's and Zarr's arrays do."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, rows: slice, /) -> Any: ...


def is_sliceable(given: object) -> bool:
    has_dtype = isinstance(getattr(given, "dtype", None), np.dtype)
    return has_dtype and hasattr(given, "shape") and not isinstance(given, np.generic)


def row_of(array: Sliceable) -> Row:
    return np.dtype((array.dtype, tuple(array.shape[1:])))


def row_in_header(header: bytes) -> Row:
    """The row of the .npy file without records that consists of `header`."""
    return row_of(np.load(io.BytesIO(header), max_header_size=_MAX_HEADER_SIZE))


def row_in_file(path: str) -> Row | None:
    """`None` for anything but a regular .npy file. The sort says what is wrong with a bad one."""
    if not os.path.isfile(path):
        return None
    try:
        return row_of(np.lib.format.open_memmap(path, "r", max_header_size=_MAX_HEADER_SIZE))
    except (OSError, ValueError):
        return None


def describe(row: Row) -> str:
    return f"dtype {row.base}" + (f" and rows of shape {row.shape}" if row.shape else "")


def descr(row: Row) -> str:
    """What the engine takes as a dtype: the text that an .npy header would hold."""
    if row.hasobject:
        raise ValueError(
            f"an object dtype or a StringDType has no fixed width, so {row.base} cannot be sorted; "
            "convert the values to numbers or to S or U strings"
        )
    try:
        return repr(_descr(row))
    except ValueError:
        raise ValueError(
            f"the fields of {row.base} overlap or are not in the order of their offsets; give "
            "numpy.lib.recfunctions.repack_fields(array)"
        ) from None


def _descr(dtype: np.dtype[Any]) -> object:
    # NumPy's own `descr` reduces a sub-array to plain bytes.
    if dtype.subdtype is not None:
        base, shape = dtype.subdtype
        return _descr(base), shape
    # It warns of a dtype's metadata, which h5py adds to strings. The result has the dtype itself.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.lib.format.dtype_to_descr(dtype)


def field_name(keyword: str, field: str | int, row: Row | None) -> str:
    """The engine's name for a field, or for a column's number. A negative one counts from the end."""
    if isinstance(field, str):
        return field
    if row is None:
        return f"#{field}"
    columns = range(row.shape[0]) if row.shape else row.names or ()
    if not columns:
        raise ValueError(f"{keyword}: values of dtype {row} have no columns; leave it out")
    if not -len(columns) <= field < len(columns):
        last = len(columns) - 1
        raise ValueError(f"{keyword}: there is no column {field}; the columns are 0 to {last}")
    return str(columns[field])


def as_bytes(rows: Array) -> NDArray[np.uint8]:
    """The rows one after another. They are copied only if they do not lie so already."""
    return np.ascontiguousarray(opaque(rows)).reshape(-1).view(np.uint8)


def from_bytes(records: NDArray[np.uint8], row: Row) -> Array:
    return records.view(row.base).reshape(-1, *row.shape)


def opaque(array: Array) -> Array:
    """A view whose items NumPy copies whole. Structures it copies slowly, and without padding."""
    return array if array.dtype.names is None else array.view((np.void, array.itemsize))
