"""Takes what a caller gives as an array, and refuses any conversion that would lose something.

NumPy converts nearly anything without a word. Integers beside floats or nulls become floats, and
numbers beside strings become strings. Masks and units are dropped.

No library of tables is imported here. Each is known by the methods that it has.
"""

import re
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from . import _rows
from ._options import is_path
from ._rows import Array, Sliceable

_STRUCTURED_ADVICE = (
    "give a structured array, or give the table to sort_table, which keeps each column's type and "
    "its nulls"
)

# The types of pandas, Polars and Arrow that NumPy has too, as they print in lower case.
_NUMPY_TYPES = re.compile(
    r"""(
        u?int(8|16|32|64) | float(16|32|64)? | halffloat | double | bool(ean)? | string
        | date(32|64)?(\[\w+\])? | duration.* | timestamp\[\w+\] | datetime\(.*time_zone=none\)
    )(\[pyarrow\])?""",
    re.VERBOSE,
)

# The kinds of dtype that hold every value of a Python type, once NumPy has chosen them.
_EXACT_KINDS: dict[type, str] = {bool: "biufc", int: "iu", float: "fc", complex: "c"}


def as_array(given: object, name: str) -> Sliceable:
    """`given` itself if it is an array, or else a new array that has exactly its values."""
    if not _rows.is_sliceable(given):
        given = _converted(given, name)
    return checked(given, name)


def checked(given: object, name: str) -> Sliceable:
    """Refuses all but an array that has rows, and has nothing beside its values."""
    if not _rows.is_sliceable(given):
        raise TypeError(f"{name} is a {type(given).__name__}, not a NumPy array{_advice(given)}")
    _refuse_extras(given, name)
    array = cast(Sliceable, given)
    if len(array.shape) == 0:
        raise ValueError(f"{name} is 0-dimensional, so it has no rows")
    return array


def is_table_or_column(given: object) -> bool:
    return _columns(given) is not None or _is_column(given)


def read_rows(array: Sliceable, rows: slice, name: str) -> Array:
    """A slice of `array`. A dataset may mask or scale its values as it reads them, as netCDF's do."""
    found = array[rows]
    if _has_mask(found) and np.ascontiguousarray(found.mask).view(np.uint8).any():
        raise _masked(name)
    values = np.asarray(found)
    dtype = _rows.row_of(array).base
    if not np.can_cast(values.dtype, dtype, "equiv"):
        raise TypeError(
            f"{name} has dtype {dtype}, but its slices have {values.dtype}; give those slices to "
            "sort_batches"
        )
    return values.astype(dtype, copy=False)


def _advice(given: object) -> str:
    if is_path(given):
        return "; give several paths as a list"
    if _columns(given) is not None:
        return f"; {_STRUCTURED_ADVICE}"
    return "; give it to sort_array" if _is_column(given) else ""


def _converted(given: Any, name: str) -> Array:
    if (columns := _columns(given)) is not None:
        try:
            return _from_table(given, columns, name)
        except TypeError as refusal:
            if "sort_table" in str(refusal) or not hasattr(given, "__arrow_c_stream__"):
                raise
            raise TypeError(f"{refusal}, or give the table to sort_table") from None
    if _is_column(given):
        _check_column(given, name)
    array = np.asarray(given)
    # An array of objects has lost nothing, and is refused later.
    if _is_list(given) and not array.dtype.hasobject:
        _check_items(given, array, name)
    return array


def _has_mask(given: object) -> bool:
    """It asks the class, since a record array shows its fields as attributes."""
    return isinstance(given, np.ndarray) and hasattr(type(given), "mask")


def _masked(name: str) -> TypeError:
    return TypeError(f"{name} is masked, and the mask would be lost; give its filled() values")


def _refuse_extras(given: Any, name: str) -> None:
    """Refuses an array whose plain values are not all that it means."""
    if _has_mask(given):
        raise _masked(name)
    if isinstance(given, np.recarray):
        _refuse_decoded_fields(given, name)
    elif isinstance(given, np.ndarray) or hasattr(type(given), "magnitude"):
        # These are the names in astropy, and in Pint and unyt.
        unit = getattr(given, "unit", getattr(given, "units", None))
        if unit is not None:
            raise TypeError(
                f"{name} has the unit '{unit}', which would be lost; give its bare values, as "
                "np.asarray does"
            )


def _refuse_decoded_fields(records: Any, name: str) -> None:
    """The FITS tables of astropy store one number in a field, and show another."""
    for field in records.dtype.names or ():
        stored = records.dtype[field].base
        is_text = stored.kind == "S"
        if not is_text and not np.can_cast(records[:1][field].dtype, stored, "equiv"):
            raise TypeError(
                f"{name} decodes its field {field!r} as it is read, and that would be lost; sort "
                "the file with sort_file, or copy the fields into a structured array"
            )


def _columns(given: Any) -> list[tuple[object, Any]] | None:
    """The names and the columns of a table of Polars, Arrow, pandas or astropy."""
    kind = type(given)
    if hasattr(kind, "get_columns"):
        return list(zip(given.columns, given.get_columns(), strict=True))
    if hasattr(kind, "column_names"):
        return list(zip(given.column_names, given.columns, strict=True))
    if hasattr(kind, "items") and hasattr(given, "columns") and not _rows.is_sliceable(given):
        return list(given.items())
    return None


def _from_table(table: object, columns: list[tuple[object, Any]], name: str) -> Array:
    dtypes = {as_array(column, f"column {title!r} of {name}").dtype for title, column in columns}
    array = np.asarray(table)
    if array.dtype.names is None and len(dtypes) > 1:
        types = " and ".join(sorted(map(str, dtypes)))
        raise TypeError(
            f"{name} has columns of {types}, which would all become {array.dtype}; "
            f"{_STRUCTURED_ADVICE}"
        )
    return array


def _is_column(given: object) -> bool:
    """Whether it is a column of Arrow, Polars or pandas, with a type that is not NumPy's."""
    may_have_nulls = hasattr(type(given), "null_count") or hasattr(type(given), "isna")
    return may_have_nulls and not _rows.is_sliceable(given)


def _check_column(column: Any, name: str) -> None:
    nulls = column.null_count if hasattr(column, "null_count") else column.isna().sum()
    if nulls() if callable(nulls) else nulls:
        raise TypeError(f"{name} has nulls, which a NumPy array cannot hold; fill or drop them")
    declared = column.dtype if hasattr(column, "dtype") else column.type
    if not _NUMPY_TYPES.fullmatch(str(declared).lower()):
        raise TypeError(
            f"{name} has the type {declared}, which NumPy lacks; convert it to numbers, to times "
            "without a zone, or to S or U strings"
        )


def _is_list(given: object) -> bool:
    return isinstance(given, Sequence) and not isinstance(given, str | bytes | memoryview)


def _check_items(items: Sequence[object], array: Array, name: str) -> None:
    """Refuses a list, at any depth, unless `array` has exactly its values."""
    if all(array.dtype.kind in _EXACT_KINDS.get(kind, "") for kind in set(map(type, items))):
        return
    for index, item in enumerate(items):
        value = array[index, ...]
        if _is_list(item):
            _check_items(cast(Sequence[object], item), value, name)
        elif not _is_kept(item, value, f"an item of {name}"):
            raise TypeError(
                f"{name} has {item!r}, which would become {value.tolist()!r} in an array of "
                f"{array.dtype}; make the array yourself, with a dtype that holds every value: "
                "a structured one if its columns differ"
            )


def _is_kept(item: object, value: Array, name: str) -> bool:
    if isinstance(item, int | str | bytes):
        # Python compares an integer with a float exactly, and NumPy does not.
        return bool(item == value.tolist())
    _refuse_extras(item, name)
    original = _converted(item, name)
    if original.dtype == value.dtype:
        return True
    if original.dtype.kind in "fc":
        return value.dtype.kind in "fc"
    if original.dtype.kind in "mM":
        # A finer unit has a shorter range.
        return value.astype(original.dtype).tobytes() == original.tobytes()
    return bool(original.tolist() == value.tolist())
