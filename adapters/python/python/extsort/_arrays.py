"""Sorts of arrays, and of batches of them."""

import itertools
import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _convert, _native, _rows
from ._options import ArrayOptions, BatchOptions, Keywords, Paths, is_path
from ._overlap import may_overlap
from ._reports import warn
from ._rows import Array, Row, Sliceable

# They describe a file. `dtype` describes batches too.
_FILE_KEYWORDS = BatchOptions.__optional_keys__ - ArrayOptions.__optional_keys__ - {"dtype"}


def sort_batches(
    batches_or_path: Iterable[Sliceable] | Sliceable | Paths | None,
    **options: Unpack[BatchOptions],
) -> Generator[Array, None, None]:
    """Sorts the rows of any number of arrays, or of a file, and yields them as new arrays.

        for batch in extsort.sort_batches(read_batches(), key=["symbol", "time"], memory="1GiB"):
            write(batch)

    The first `next` takes in the whole input. Each array that is yielded is contiguous, not empty,
    and yours to keep; it has at most 2 MiB, or one row. Closing the generator, or dropping it,
    stops the sort and frees its scratch.

    Args:
        batches_or_path: An iterable of arrays that have one dtype and one shape of row. They may
            be empty or not contiguous, and are copied as they come. Or one array, which may be a
            memmap or a dataset of h5py or Zarr. Or a path, or a list of them: then the arrays have
            the dtype of the .npy file, or `dtype`, or else are whole records as `np.void`.
        options: The keywords of `sort_file`, without `parts`.

    Raises:
        ValueError: A batch differs from the first in its dtype or the shape of its rows.
        TypeError: A batch is no array, or has a mask or a unit. Either message has the batch's
            number, from 0.

    Other exceptions are those of `sort_file`, and one that the iterable raises is passed on as it
    is. Warnings are given as `SortWarning` when the generator ends or is closed.
    """
    keywords = Keywords("sort_batches", options, BatchOptions.__optional_keys__)
    given: Any = batches_or_path
    is_list = isinstance(given, list | tuple) and len(given) > 0
    if given is None or is_path(given[0] if is_list else given) or "files_from" in keywords.given:
        inputs = keywords.sources(given)
        sort = _native.Sort(keywords.for_files(inputs), keywords.callback())
        return _sort_files(sort, inputs, keywords)

    for name in sorted(_FILE_KEYWORDS & keywords.given.keys()):
        raise TypeError(f"{name}: it describes a file, and arrays describe themselves; drop it")
    # A bad option shows now, and not at the first `next`.
    _native.Sort(keywords.for_rows(None))
    if not _rows.is_sliceable(given) and not _convert.is_table_or_column(given):
        return _sort_arrays(iter(given), keywords)
    # To iterate over one array would take each of its rows for a batch.
    whole = _convert.checked(given, "the input")
    return _sort_arrays(iter([whole]), keywords, math.prod(whole.shape) * whole.dtype.itemsize)


def sort_array(
    array: ArrayLike | Sliceable, *, out: Array | None = None, **options: Unpack[ArrayOptions]
) -> Array:
    """Sorts an array by rows, and returns the result.

        by_time = extsort.sort_array(trades, key="time")
        extsort.sort_array(points, key=[2, 0], out=points)

    The sort keeps to `memory` and spills what does not fit, so from a memmap into another it sorts
    more than memory holds. A new array is outside the budget.

    Args:
        array: An array or a memmap, in C order, Fortran order or with any strides. It is not
            changed, unless it is `out`. A list, a column or a table is converted, if that loses
            nothing.
        out: Where the result goes. It has the dtype and the shape of `array`, or with a `limit`
            only as many rows. By default, a new array in the order of `array`. If `out` is `array`
            or overlaps it, a sort that fails or is interrupted leaves it as it was, or sorted. Any
            other `out` may be left partly written.
        options: The keywords of `sort_file`, without `parts` and those that describe a file.

    Returns:
        `out`, or those of its first rows that are left after `unique`, `sum` or `limit`.

    Raises:
        TypeError: An array would lose something: digits, a column's type, nulls, a mask or a unit.

    The other exceptions are those of `sort_file`, and warnings are given as `SortWarning`.
    """
    keywords = Keywords("sort_array", options, ArrayOptions.__optional_keys__)
    if is_path(array):
        raise TypeError(f"give an array, not {array!r}; sort_file and sort_batches take a path")
    source = _convert.as_array(array, "the array")
    row = _rows.row_of(source)
    length = source.shape[0]
    size = length * row.itemsize
    sort = _sort_of(keywords, row, size)
    most = min(length, int(keywords.given.get("limit", length)))
    result = _new_like(source, most) if out is None else _checked_out(out, source, most)

    is_in_place = out is not None and may_overlap(source, out)
    with closing(sort.spooled_batches(size) if is_in_place else sort.batches(None)) as running:
        _push(running, source, "the array")
        fill = _fill_all_or_nothing if is_in_place else _fill
        filled = fill(result, _take_all(running, row))
    warn(running.warnings)
    if filled == len(result):
        return result
    # A view would keep all of a new array alive.
    return result[:filled].copy(order="K") if out is None else result[:filled]


def _sort_files(
    sort: _native.Sort, inputs: list[str], keywords: Keywords
) -> Generator[Array, None, None]:
    running = sort.batches(inputs)
    try:
        row = keywords.given.get("dtype")
        while (records := running.take()) is not None:
            if row is None:
                row = _row_of_file(running, keywords)
            yield _rows.from_bytes(records, row)
    finally:
        running.close()
        warn(running.warnings)


def _row_of_file(running: _native.Batches, keywords: Keywords) -> Row:
    record_size, header = running.layout()
    # A raw file's header may be anything, that of an .npy file too.
    if header.startswith(np.lib.format.MAGIC_PREFIX) and not keywords.given.get("header"):
        return _rows.row_in_header(header)
    return np.dtype((np.void, record_size))


def _sort_arrays(
    batches: Iterator[object], keywords: Keywords, size: int | None = None
) -> Generator[Array, None, None]:
    running = None
    try:
        for number, given in enumerate(batches):
            name = f"batch {number} (counting from 0)"
            batch = _convert.checked(given, name)
            if running is None:
                row = _first_row(batch, name, keywords)
                running = _sort_of(keywords, row, size).batches(None)
            elif _rows.row_of(batch) != row:
                raise ValueError(
                    f"{name} has {_rows.describe(_rows.row_of(batch))}, but the first has "
                    f"{_rows.describe(row)}; all must be alike"
                )
            _push(running, batch, name)
        # The last batch may be large, and is not needed while the result is read.
        given = batch = np.empty(0)
        if running is not None:
            yield from _take_all(running, row)
    finally:
        if running is not None:
            running.close()
            warn(running.warnings)


def _first_row(batch: Sliceable, name: str, keywords: Keywords) -> Row:
    row = _rows.row_of(batch)
    if keywords.given.get("dtype", row) not in (row, row.base):
        stated = keywords.given["dtype"]
        raise ValueError(f"{name} has {_rows.describe(row)}, but dtype is given as {stated}")
    return row


def _sort_of(keywords: Keywords, row: Row, size: int | None) -> _native.Sort:
    ready = keywords.for_rows(row) | {"dtype": _rows.descr(row)}
    return _native.Sort(ready, keywords.callback(size))


def _push(running: _native.Batches, array: Sliceable, name: str) -> None:
    """A slice at a time, so that an array that must be read or rearranged is never copied whole."""
    row_size = _rows.row_of(array).itemsize
    if row_size == 0:
        return
    step = max(1, _native.BATCH_SIZE // row_size)
    for start in range(0, array.shape[0], step):
        running.push(_rows.as_bytes(_convert.read_rows(array, slice(start, start + step), name)))


def _take_all(running: _native.Batches, row: Row) -> Iterator[Array]:
    while (records := running.take()) is not None:
        yield _rows.from_bytes(records, row)


def _fill(out: Array, batches: Iterator[Array]) -> int:
    """Copies the batches to the start of `out`, and returns the number of their rows."""
    target = _rows.opaque(np.asarray(out))
    filled = 0
    for batch in batches:
        target[filled : filled + len(batch)] = _rows.opaque(batch)
        filled += len(batch)
    return filled


def _fill_all_or_nothing(out: Array, spooled: Iterator[Array]) -> int:
    """The sort has succeeded once its first batch comes. After that, Ctrl-C waits for the copy."""
    first = list(itertools.islice(spooled, 1))
    return _native.uninterrupted(lambda: _fill(out, itertools.chain(first, spooled)))


def _new_like(array: Sliceable, length: int) -> Array:
    is_fortran = isinstance(array, np.ndarray) and np.isfortran(array)
    return np.empty((length, *array.shape[1:]), array.dtype, order="F" if is_fortran else "C")


def _checked_out(out: object, array: Sliceable, length: int) -> Array:
    """`length` is the most rows that the result can have."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out is a {type(out).__name__}, not a NumPy array")
    _convert.checked(out, "out")
    if out.dtype != array.dtype:
        raise ValueError(f"out has dtype {out.dtype}, but the array has {array.dtype}")
    limited = (length, *array.shape[1:])
    if out.shape not in (array.shape, limited):
        after_limit = "" if limited == array.shape else f", or {limited} after the limit"
        raise ValueError(f"out has shape {out.shape}, but the array has {array.shape}{after_limit}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out
