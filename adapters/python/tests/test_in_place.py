"""An array that is its own output is left as it was, or sorted."""

import os
import signal

import numpy as np
import pytest

import extsort
from extsort import _rows
from extsort._overlap import may_overlap
from samples import memory_growth, same, saved

COUNT = 1_000_000
VALUES = np.random.default_rng(0).permutation(COUNT)
# The result waits on disk under the first budget, and in memory under the second.
BUDGETS = ["4M", "64M"]


class Dataset:
    """It hides the array that it reads from."""

    def __init__(self, array):
        self.dtype, self.shape, self.read = array.dtype, array.shape, array.__getitem__

    def __getitem__(self, rows):
        return self.read(rows)


@pytest.fixture(params=["same", "shifted", "reversed", "memmap", "two memmaps", "dataset"])
def overlapping(request, tmp_path):
    """An array of `VALUES`, and an `out` that overlaps it."""
    memory = np.concatenate([VALUES, VALUES[:1000]])
    array = memory[:COUNT]
    if "memmap" in request.param:
        path = saved(tmp_path / "a.npy", VALUES)
        array = np.load(path, mmap_mode="r+")
    match request.param:
        case "shifted":
            return array, memory[1000:]
        case "reversed":
            return array, array[::-1]
        case "two memmaps":
            (tmp_path / "link.npy").hardlink_to(path)
            return array, np.load(tmp_path / "link.npy", mmap_mode="r+")
        case "dataset":
            return Dataset(array), array
    return array, array


@pytest.mark.parametrize("memory", BUDGETS)
def test_it_is_sorted(overlapping, memory):
    array, out = overlapping
    assert extsort.sort_array(array, out=out, memory=memory) is out
    assert same(out, np.arange(COUNT))


@pytest.mark.parametrize("memory", BUDGETS)
@pytest.mark.parametrize("raised", [LookupError, KeyboardInterrupt])
def test_a_stop_at_the_last_progress_changes_nothing(overlapping, memory, raised):
    def progress(now):
        if now.phase == "output" and now.done == now.total:
            if raised is LookupError:
                raise LookupError
            os.kill(os.getpid(), signal.SIGINT)

    array, out = overlapping
    with pytest.raises(raised):
        extsort.sort_array(array, out=out, memory=memory, progress=progress)
    assert same(array[:], VALUES)


@pytest.mark.parametrize("memory", BUDGETS)
def test_ctrl_c_waits_for_the_copy(overlapping, memory, monkeypatch):
    from_bytes = _rows.from_bytes

    def interrupting(records, row):
        batch = from_bytes(records, row)
        if batch[0] > 0:
            os.kill(os.getpid(), signal.SIGINT)
        return batch

    monkeypatch.setattr(_rows, "from_bytes", interrupting)
    array, out = overlapping
    with pytest.raises(KeyboardInterrupt):
        extsort.sort_array(array, out=out, memory=memory)
    assert same(out, np.arange(COUNT))


@pytest.mark.parametrize("memory", BUDGETS)
def test_a_last_total_that_overflows_changes_nothing(memory):
    rows = np.column_stack([VALUES, VALUES])
    rows[:2] = [COUNT, 2**62]
    before = rows.copy()
    with pytest.raises(OverflowError):
        extsort.sort_array(rows, key=0, sum=1, out=rows, memory=memory)
    assert same(rows, before)


def test_fewer_rows_and_none():
    values = np.array([3, 1, 3, 2])
    assert extsort.sort_array(values, out=values, unique=True).tolist() == [1, 2, 3]
    assert extsort.sort_array(Dataset(values), out=values, limit=0).tolist() == []
    assert values.tolist() == [1, 2, 3, 2]


@pytest.mark.filterwarnings("ignore:.*no such temp directory")
def test_only_a_result_that_is_large_for_its_budget_needs_a_disk(tmp_path):
    array = VALUES.copy()
    with pytest.raises(FileNotFoundError, match="absent"):
        extsort.sort_array(array, out=array, memory="20M", temp_dir=tmp_path / "absent")
    assert same(array, VALUES)
    extsort.sort_array(array, out=array, memory="64M", temp_dir=tmp_path / "absent")
    assert same(array, np.arange(COUNT))


@pytest.mark.parametrize(("size", "budget"), [(80 << 20, 8 << 20), (32 << 20, 96 << 20)])
def test_the_budget_holds(size, budget):
    work = f"""
array = generator.integers(0, 1 << 62, {size // 8})
extsort.sort_array(array, out=array, memory={budget})
assert (np.diff(array[::1000]) >= 0).all()
"""
    assert memory_growth(work) <= size + budget + (16 << 20)


def test_arrays_that_are_apart_are_spared_the_copy(tmp_path):
    first, second = (np.load(saved(tmp_path / f"{n}.npy", VALUES), mmap_mode="r+") for n in "ab")
    assert not may_overlap(first[1:], second[:-1])
    assert not may_overlap(first, VALUES[::-1])
    assert not may_overlap(VALUES[:10], VALUES[10:20])
