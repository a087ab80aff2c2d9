"""The keywords, which are the long options of the command line, and how they reach Rust."""

import io
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._reports import Progress
from ._rows import Row, descr, field_name, row_in_file

AnyPath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = AnyPath | Iterable[AnyPath]
Size: TypeAlias = int | float | str
Fields: TypeAlias = str | int | Iterable[str | int]

# In each of these classes, `None` means the default.


class _Key(TypedDict, total=False):
    key: Fields | None
    layout: AnyPath | None


class _Format(TypedDict, total=False):
    dtype: DTypeLike | None
    format: str | None
    record_size: int | None
    header: int | None
    trailer: int | None
    metadata: str | None
    chars: bool | None


class _Text(TypedDict, total=False):
    field_separator: str | None
    comment: str | None
    null: str | Iterable[str] | None
    decimal_mark: str | None
    zero_terminated: bool | None
    numeric_sort: bool | None
    general_numeric_sort: bool | None
    human_numeric_sort: bool | None
    version_sort: bool | None
    month_sort: bool | None
    ignore_case: bool | None
    dictionary_order: bool | None
    ignore_nonprinting: bool | None
    ignore_leading_blanks: bool | None
    stable: bool | None


class _Inputs(_Format, _Text, total=False):
    files_from: AnyPath | None


class _Output(TypedDict, total=False):
    count: bool | None
    output_codec: str | None


class _Order(_Key, total=False):
    reverse: bool | None
    progress: Callable[[Progress], object] | None
    memory: Size | None
    threads: int | None
    temp_dir: Paths | None
    compress: str | None
    no_space_check: bool | None
    backend: str | None
    merger: str | None
    chunk_size: Size | None
    read_size: Size | None
    write_size: Size | None
    writer_depth: int | None


class _Unique(TypedDict, total=False):
    unique: bool | None
    keep: str | None


class _Sum(_Unique, total=False):
    sum: Fields | None


class _Limit(TypedDict, total=False):
    limit: int | None


class LayoutOptions(_Key, _Format, _Text, total=False):
    """The keywords of `show_file`."""


class CheckOptions(_Order, _Inputs, total=False):
    """The keywords of `check_file`."""


class ArgsortOptions(CheckOptions, _Unique, _Limit, total=False):
    """The keywords of `argsort_file`."""


class RayOptions(CheckOptions, _Sum, _Output, total=False):
    """The keywords of `extsort.ray.sort`, besides `parts`."""


class ArrayOptions(_Order, _Sum, _Limit, total=False):
    """The keywords of `sort_array`."""


class TableOptions(_Order, _Unique, _Limit, total=False):
    """The keywords of `sort_table`."""


class BatchOptions(ArrayOptions, _Inputs, total=False):
    """The keywords of `sort_batches`."""


class SortOptions(BatchOptions, _Output, total=False):
    """The keywords of `sort_file` and `merge_files`."""

    parts: int | None


class Keywords:
    """The keywords of one call, as plain values. Any that are not `known` are refused."""

    def __init__(self, function: str, options: Mapping[str, Any], known: frozenset[str]) -> None:
        for name in sorted(options.keys() - known):
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
        given = {name: _plain(name, value) for name, value in options.items() if value is not None}
        self.progress: Callable[[Progress], object] | None = given.pop("progress", None)
        self.given = given

    def sources(self, named: Paths | None) -> list[str]:
        """The inputs that are `named`, and then those of `files_from`."""
        if "files_from" not in self.given:
            if named is None:
                raise TypeError("give a path or a list of them, or files_from")
            return paths(named)
        needed = self.given.keys() & {"files_from", "memory"}
        listed = _native.files_from({name: self.given[name] for name in needed})
        if named is None or (isinstance(named, list | tuple) and not named):
            return listed
        return paths(named) + listed

    def for_files(self, inputs: list[str]) -> dict[str, Any]:
        """What Rust takes, for a sort of these files."""
        if (row := self.given.get("dtype")) is not None:
            return self.for_rows(row) | {"dtype": descr(row)}
        fields = [*self.given.get("key", []), *self.given.get("sum", [])]
        has_numbers = any(isinstance(field, int) for field in fields)
        return self.for_rows(row_in_file(inputs[0]) if has_numbers else None)

    def for_rows(self, row: Row | None) -> dict[str, Any]:
        """What Rust takes, but for `dtype`. Columns are named as they are in `row`, if known."""
        ready = dict(self.given)
        ready.pop("dtype", None)
        ready.pop("files_from", None)
        for name in {"key", "sum"} & ready.keys():
            ready[name] = [field_name(name, field, row) for field in ready[name]]
        return ready

    def callback(self, size: int | None = None) -> Callable[[str, int, int | None], object] | None:
        """What Rust calls with its progress. `size` is that of an input which Rust cannot see."""
        progress = self.progress
        if progress is None:
            return None

        def report(phase: str, done: int, total: int | None) -> object:
            if phase == "split" and total is None:
                total = size
            return progress(Progress(phase=phase, done=done, total=total))

        return report


def is_path(given: object) -> bool:
    return isinstance(given, str | bytes | os.PathLike)


def paths(given: Paths) -> list[str]:
    """One path or several, as a list."""
    # An open file would give its lines, and a set its paths in another order in each process.
    if isinstance(given, io.IOBase | set | frozenset):
        raise TypeError(f"give a path or a list of them, not {given!r}")
    if isinstance(given, str | bytes | os.PathLike) or not isinstance(given, Iterable):
        given = [given]
    found = [os.fsdecode(path) for path in given]
    if not found:
        raise ValueError("the list of paths is empty; give at least one")
    return found


def _plain(name: str, value: Any) -> Any:
    match name:
        case "key" | "sum":
            return _field_list(name, value)
        case "null":
            return [value] if isinstance(value, str) else list(value)
        case "dtype":
            return np.dtype(value)
        case "layout" | "files_from":
            return os.fsdecode(value)
        case "temp_dir":
            return paths(value)
        case "progress" if not callable(value):
            raise TypeError(f"progress: give a function that takes a Progress, not {value!r}")
    return float(value) if isinstance(value, np.floating) else value


def _field_list(name: str, given: object) -> list[str | int]:
    # A set would give its fields in another order in each process, a dict would drop its values,
    # and bytes would pass for the numbers of columns.
    is_no_list = isinstance(given, str | bytes | set | frozenset | Mapping)
    fields: list[str | int] = []
    for field in [given] if is_no_list or not isinstance(given, Iterable) else given:
        if isinstance(field, bool) or not isinstance(field, str | int | np.integer):
            raise TypeError(
                f"{name}: give a field such as 'time', the number of a column, or a list of them, "
                f"not {field!r}"
            )
        fields.append(field if isinstance(field, str) else int(field))
    if not fields:
        raise ValueError(f"{name}: the list is empty; give a field, or None for the default")
    return fields
