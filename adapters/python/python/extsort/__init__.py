"""Sorts files, tables and NumPy arrays that are far larger than memory.

    extsort.sort_file("trades.npy", "sorted.npy", key=["symbol", "time:desc"], memory="1GiB")

`sort_file` takes Parquet, CSV, JSON Lines, text and files of records. `sort_table` sorts a table of
pyarrow, Polars, pandas or DuckDB. `sort_batches` sorts a stream of arrays, as from HDF5, and
`sort_array` one array or a memmap. `argsort_file` gives the order, for columns in files of their own.
`extsort.ray.sort` sorts across a Ray cluster.

Every sort is stable and keeps its memory budget. An output file appears whole or not at all. The
GIL is released, and Ctrl-C cancels. `help(extsort.sort_file)` describes the keywords.
"""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._arrays import sort_array, sort_batches
from ._files import argsort_file, check_file, merge_files, show_file, sort_file
from ._native import SortedTable
from ._reports import CheckReport, Progress, Report, SortWarning
from ._tables import sort_table

__all__ = [
    "CheckReport",
    "Progress",
    "Report",
    "SortWarning",
    "SortedTable",
    "argsort_file",
    "check_file",
    "merge_files",
    "show_file",
    "sort_array",
    "sort_batches",
    "sort_file",
    "sort_table",
]
__version__ = _native.VERSION


if TYPE_CHECKING:
    from . import ray as ray
else:

    def __getattr__(name):
        # Ray is optional and slow to import, so it waits for its first use.
        if name == "ray":
            return importlib.import_module(".ray", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
