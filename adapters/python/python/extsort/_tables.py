"""Sorts of tables, which come and go by Arrow's stream protocol."""

from typing import Protocol, Unpack

from . import _native
from ._native import SortedTable
from ._options import Keywords, TableOptions, is_path


class ArrowStream(Protocol):
    """A table of pyarrow, Polars, pandas or DuckDB, or a reader of record batches."""

    def __arrow_c_stream__(self) -> object: ...


def sort_table(data: ArrowStream, **options: Unpack[TableOptions]) -> SortedTable:
    """Sorts the rows of anything that has `__arrow_c_stream__`, and returns such a stream.

    It reads all of `data` before it returns, and spills what does not fit in `memory`. Give the
    result to `pyarrow.table`, `pyarrow.RecordBatchReader.from_stream`, `polars.DataFrame`,
    `pandas.DataFrame.from_arrow` or DuckDB. It can be read once.

    Every column keeps its type and its nulls. A `key` is a column's name or number, "a.b" for a
    field of a struct, or a list of them; text may end in ":desc" and in ":nulls-first". The other
    keywords are those of `sort_file`. `progress` is called only while `data` is read.
    """
    given = Keywords("sort_table", options, TableOptions.__optional_keys__)
    if not hasattr(data, "__arrow_c_stream__"):
        advice = "give a path to sort_file" if is_path(data) else "give a table or its batches"
        raise TypeError(f"a {type(data).__name__} has no __arrow_c_stream__; {advice}")
    return _native.sort_table(given.for_rows(None), given.callback(), data.__arrow_c_stream__())
