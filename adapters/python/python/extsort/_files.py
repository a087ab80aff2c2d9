"""Sorts, merges and checks of files."""

import json
import os
from typing import Unpack

from . import _native
from ._options import (
    AnyPath,
    ArgsortOptions,
    CheckOptions,
    Keywords,
    LayoutOptions,
    Paths,
    SortOptions,
)
from ._reports import CheckReport, Report, warn


def sort_file(src: Paths | None, dst: AnyPath, **options: Unpack[SortOptions]) -> Report:
    """Sorts the file `src`, or several as one sequence, into `dst`, which may be one of them.

    The keywords are the long options of the `extsort` program. A size is a number of bytes, such
    as 4e9, or text such as "512MiB" or "25%".

    Args:
        key: "NAME", "OFFSET:TYPE" or the number of a column, or a list of them. In a table a name
            may be followed by ":text", ":num", ":date" or ":version". Text may end in ":desc", and
            in ":nulls-first" or ":nulls-last". For lines, also GNU sort's keys, such as "2,2n". By
            default, the whole record.
        files_from: A file with the names of more inputs, one on each line. `src` may then be None.
        reverse: Puts the largest key first. Equal keys still keep their input order.
        dtype: The NumPy dtype of a raw file. An .npy, LAS or FITS file describes itself.
        format: "parquet", "arrow", "csv", "tsv", "jsonl", "lines", "npy", "las", "fits", "raw",
            "gensort" or "text" (lines of one width). By default, what the first bytes or the name
            of an input say.
        record_size: The bytes in a raw record.
        header: The bytes, or lines of text, in front of the records. They are copied.
        trailer: The bytes, or lines of text, after the records. They are copied.
        metadata: "same" refuses inputs whose headers, trailers, coordinate systems or other
            metadata differ. "first" keeps those of the first input, and drops the others.
        chars: With "lines", the offsets and sizes of fields count UTF-8 characters.
        field_separator: The character between fields or cells.
        comment: Lines that start with this come first, in their order.
        null: One more spelling of a missing cell, or a list of them.
        decimal_mark: "." or ",", for a table whose numbers leave it open.
        numeric_sort, general_numeric_sort, human_numeric_sort, version_sort, month_sort,
            ignore_case, dictionary_order, ignore_nonprinting, ignore_leading_blanks, stable,
            zero_terminated: GNU sort's options of these names, for lines.
        layout: A layout file, which names fields.
        unique: Keeps one record of each key.
        count: Keeps one record of each key, with its count.
        sum: Keeps one record of each key, with the total of this field, or of each in a list.
        keep: "first" or "last": which record of each key `unique`, `count` and `sum` keep.
        limit: Keeps only this many records.
        parts: Makes `dst` a directory of this many files, "part-00000" and so on.
        output_codec: "gzip", "zstd" or "none". By default, as the name of `dst` says.
        progress: A function that is called with a `Progress` now and then, on your thread. If it
            raises, the sort is cancelled.
        memory: The budget, a size. By default, a quarter of what the process may use.
        threads: The most threads. By default, one for each core.
        temp_dir: A directory for scratch, or a list of them.
        compress: "auto" compresses scratch where the records shrink, and "none" never does.
        no_space_check: Skips the check of free space, which is too strict for a file system that
            compresses.
        backend: "pread", "bypass" or "glommio". By default bypass, or pread on Windows and
            where bypass cannot run.
        merger: "range-sort", "loser-tree" or "priority-queue". By default, what suits the records.
        chunk_size, read_size, write_size, writer_depth: Override the plan.

    Returns:
        The report. Its warnings are also given as `SortWarning`.

    Raises:
        OSError: A file cannot be read or written.
        ValueError: An option is invalid, or an input is not what the options say.
        OverflowError: A total does not fit its field.
        MemoryError: The system refused memory that the budget allows.
    """
    sort, inputs = _open(Keywords("sort_file", options, SortOptions.__optional_keys__), src)
    report = Report(**json.loads(sort.sort(inputs, os.fsdecode(dst))))
    warn(report.warnings)
    return report


def merge_files(src: Paths | None, dst: AnyPath, **options: Unpack[SortOptions]) -> Report:
    """Merges files that are sorted already. Among equal keys, an earlier file goes first.

    The keywords, warnings and exceptions are those of `sort_file`. An unsorted input is a
    `ValueError`.
    """
    sort, inputs = _open(Keywords("merge_files", options, SortOptions.__optional_keys__), src)
    report = Report(**json.loads(sort.merge(inputs, os.fsdecode(dst))))
    warn(report.warnings)
    return report


def check_file(src: Paths | None, **options: Unpack[CheckOptions]) -> CheckReport:
    """Reports on the order of a file, or of several as one sequence. Disorder is no error.

    The keywords are those of `sort_file`, without `unique`, `sum`, `keep`, `limit` and `parts`.
    """
    sort, inputs = _open(Keywords("check_file", options, CheckOptions.__optional_keys__), src)
    report = CheckReport(**json.loads(sort.check(inputs)))
    warn(report.warnings)
    return report


def show_file(src: AnyPath, records: int = 10, **options: Unpack[LayoutOptions]) -> str:
    """The layout of `src` as it is understood, and a table of its first `records`, to print.

    The keywords are those of `sort_file` that describe the layout and the key.
    """
    sort, inputs = _open(Keywords("show_file", options, LayoutOptions.__optional_keys__), [src])
    return sort.show(inputs[0], records)


def argsort_file(src: Paths | None, dst: AnyPath, **options: Unpack[ArgsortOptions]) -> Report:
    """Writes the order that sorts `src` to `dst`, as an .npy file of `int64`.

        extsort.argsort_file("time.npy", "order.npy")
        price = np.load("price.npy", mmap_mode="r")[np.load("order.npy")]

    It is the order of `np.argsort(kind="stable")` or `np.lexsort`: the index of each record in
    `src`, from 0 and through all inputs. Only keys and indices go to scratch.

    The keywords are those of `sort_file`, without `sum` and `parts`, and so are the exceptions.
    Warnings are in the report, and are also given as `SortWarning`.
    """
    keywords = Keywords("argsort_file", options, ArgsortOptions.__optional_keys__)
    inputs = keywords.sources(src)
    output = os.fsdecode(dst)
    if os.path.isfile(output) and any(os.path.samefile(path, output) for path in inputs):
        raise ValueError(f"{output!r} is an input, and its records would be lost; name another dst")
    written = _native.argsort(keywords.for_files(inputs), keywords.callback(), inputs, output)
    report = Report(**json.loads(written))
    warn(report.warnings)
    return report


def _open(keywords: Keywords, src: Paths | None) -> tuple[_native.Sort, list[str]]:
    inputs = keywords.sources(src)
    return _native.Sort(keywords.for_files(inputs), keywords.callback()), inputs
