"""The keywords, which are the long options of the command line, and how they reach Rust."""

import io
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import DTypeLike

AnyPath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = AnyPath | Iterable[AnyPath]
Size: TypeAlias = int | str


class LayoutOptions(TypedDict, total=False):
    """The keywords of `show_file`, which every function takes. `None` means the default."""

    key: str | Iterable[str] | None
    dtype: DTypeLike | None
    format: str | None
    record_size: int | None
    header: int | None
    trailer: int | None
    layout: AnyPath | None


class CheckOptions(LayoutOptions, total=False):
    """The keywords of `check_file`."""

    files_from: AnyPath | None
    reverse: bool | None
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


class RayOptions(CheckOptions, total=False):
    """The keywords of `extsort.ray.sort`, besides `parts`."""

    unique: bool | None
    sum: str | Iterable[str] | None
    keep: str | None


class SortOptions(RayOptions, total=False):
    """The keywords of `sort_file` and `merge_files`."""

    limit: int | None
    parts: int | None


def sources(given: Paths | None, options: Mapping[str, Any]) -> list[str]:
    """The inputs that are named directly. With `files_from` there may be none."""
    if options.get("files_from") is not None and (
        given is None or (isinstance(given, list | tuple) and not given)
    ):
        return []
    if given is None:
        raise TypeError("give a path or a list of them, or files_from")
    return paths(given)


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


def for_rust(function: str, options: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    """Refuses keywords that are not `known`, and makes plain values of the others."""
    for name in sorted(options.keys() - known):
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
    plain = {name: value for name, value in options.items() if value is not None}
    for name in ("key", "sum"):
        if name in plain:
            plain[name] = _fields(name, plain[name])
    if "dtype" in plain:
        plain["dtype"] = repr(_descr(np.dtype(plain["dtype"])))
    for name in ("layout", "files_from"):
        if name in plain:
            plain[name] = os.fsdecode(plain[name])
    if "temp_dir" in plain:
        plain["temp_dir"] = paths(plain["temp_dir"])
    return plain


def _fields(name: str, given: object) -> list[object]:
    if isinstance(given, str):
        return [given]
    # A set would give its fields in another order in each process, and a dict drop its values.
    if isinstance(given, Iterable) and not isinstance(given, set | frozenset | Mapping):
        if fields := list(given):
            return fields
        raise ValueError(f"{name}: the list is empty; give a field, or None for the default")
    raise TypeError(f"{name}: give a field such as 'time' or a list of them, not {given!r}")


def _descr(dtype: np.dtype[Any]) -> object:
    """What an .npy header would hold. NumPy's own `descr` reduces a sub-array to plain bytes."""
    if dtype.subdtype is not None:
        base, shape = dtype.subdtype
        return _descr(base), shape
    return np.lib.format.dtype_to_descr(dtype)
