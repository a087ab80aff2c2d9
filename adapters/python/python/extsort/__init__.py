"""Sorts NumPy and other fixed-width record files that are far larger than memory.

    extsort.sort_file("trades.npy", "sorted.npy", key=["symbol", "time:desc"], memory="1GiB")

Every sort is stable and keeps its memory budget. Its output appears whole or not at all. The GIL
is released, and Ctrl-C cancels. `extsort.ray.sort` does the same across a Ray cluster.
"""

import importlib
import json
import os
from typing import TYPE_CHECKING, Unpack

from . import _native
from ._options import AnyPath, CheckOptions, LayoutOptions, Paths, SortOptions, for_rust, sources
from ._reports import CheckReport, Report

__all__ = ["CheckReport", "Report", "check_file", "merge_files", "show_file", "sort_file"]
__version__ = _native.VERSION


def sort_file(src: Paths | None, dst: AnyPath, **options: Unpack[SortOptions]) -> Report:
    """Sorts the file `src`, or several as one sequence, into `dst`, which may be one of them.

    The keywords are the long options of the `extsort` program. A size is a number of bytes, or
    text such as "512MiB" or "25%".

    Args:
        key: "NAME[:desc]" or "OFFSET:TYPE[:desc]", or a list of them. By default, the whole record.
            Each may end in ":nulls-first" or ":nulls-last".
        files_from: A file with the names of more inputs, one on each line. `src` may then be None.
        reverse: Puts the largest key first. Equal keys still keep their input order.
        dtype: The NumPy dtype of a raw file. An .npy, LAS or FITS file describes itself.
        format: "npy", "las", "fits", "raw", "text" or "gensort".
        record_size: The bytes in a raw record.
        header: The bytes, or lines of text, in front of the records. They are copied.
        trailer: The bytes, or lines of text, after the records. They are copied.
        layout: A layout file, which names fields.
        unique: Keeps one record of each key.
        sum: Keeps one record of each key, with the total of this field, or of each in a list.
        keep: "first" or "last": which record of each key `unique` and `sum` keep.
        limit: Keeps only this many records.
        parts: Makes `dst` a directory of this many files, "part-00000" and so on.
        memory: The budget, a size. By default, a quarter of what the process may use.
        threads: The most threads. By default, one for each core.
        temp_dir: A directory for scratch, or a list of them.
        compress: "auto" compresses scratch where the records shrink, and "none" never does.
        no_space_check: Starts even if the disks seem too full, as those that compress do.
        backend: "pread", "bypass" or "glommio". By default bypass, or pread where that cannot run.
        merger: "loser-tree" or "priority-queue".
        chunk_size, read_size, write_size, writer_depth: Override the plan.

    Raises:
        OSError: A file cannot be read or written.
        ValueError: An option is invalid, or an input is not what the options say.
        OverflowError: A total does not fit its field.
        MemoryError: The system refused memory that the budget allows.
    """
    sort = _native.Sort(for_rust("sort_file", options, SortOptions.__optional_keys__))
    return Report(**json.loads(sort.sort(sources(src, options), os.fsdecode(dst))))


def merge_files(src: Paths | None, dst: AnyPath, **options: Unpack[SortOptions]) -> Report:
    """Merges files that are sorted already. Among equal keys, an earlier file goes first.

    The keywords and exceptions are those of `sort_file`. An unsorted input is a `ValueError`.
    """
    sort = _native.Sort(for_rust("merge_files", options, SortOptions.__optional_keys__))
    return Report(**json.loads(sort.merge(sources(src, options), os.fsdecode(dst))))


def check_file(src: Paths | None, **options: Unpack[CheckOptions]) -> CheckReport:
    """Reports on the order of a file, or of several as one sequence. Disorder is no error.

    The keywords are those of `sort_file`, without `unique`, `sum`, `keep`, `limit` and `parts`.
    """
    sort = _native.Sort(for_rust("check_file", options, CheckOptions.__optional_keys__))
    return CheckReport(**json.loads(sort.check(sources(src, options))))


def show_file(src: AnyPath, records: int = 10, **options: Unpack[LayoutOptions]) -> str:
    """The layout of `src` as it is understood, and a table of its first `records`, to print.

    The keywords are those of `sort_file` that describe the layout and the key.
    """
    sort = _native.Sort(for_rust("show_file", options, LayoutOptions.__optional_keys__))
    return sort.show(os.fsdecode(src), records)


if TYPE_CHECKING:
    from . import ray as ray
else:

    def __getattr__(name):
        # Ray is optional and slow to import, so it waits for its first use.
        if name == "ray":
            return importlib.import_module(".ray", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
