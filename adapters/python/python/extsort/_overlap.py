"""Whether writing to one array may change another."""

import os

import numpy as np

from ._rows import Array, Sliceable


def may_overlap(source: Sliceable, out: Array) -> bool:
    """It is true unless the two are known to be apart."""
    if not isinstance(source, np.ndarray):
        # A dataset may read from `out`, or from the file behind it.
        return True
    if np.may_share_memory(source, out):
        return True
    # Two mappings of one file, or of one block of shared memory, have different addresses.
    first, second = _base(source), _base(out)
    return not (first.flags.owndata or second.flags.owndata or _map_different_files(first, second))


def _base(array: Array) -> Array:
    """The array that `array` is a view of, or else itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _map_different_files(first: Array, second: Array) -> bool:
    if not (isinstance(first, np.memmap) and isinstance(second, np.memmap)):
        return False
    if first.filename is None or second.filename is None:
        return False
    try:
        return not os.path.samefile(first.filename, second.filename)
    except OSError:
        return False
