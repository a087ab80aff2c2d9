"""sort_batches against NumPy, and how it starts and stops."""

import gc
import itertools
import subprocess
import sys
import weakref
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

import extsort
from samples import KEY, TRADE, by_key, endless_pipe_with_ctrl_c, memory_growth, same, saved, trades


def joined(batches, dtype=TRADE):
    return np.concatenate(list(batches), dtype=dtype)


def scratch_files(directory):
    """They have no names, so only the descriptors show them."""
    found = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            found.append(descriptor.readlink())
    return [target for target in found if target.is_relative_to(directory)]


@pytest.mark.parametrize("memory", [2e6, "1G"])
def test_batches_of_any_size_and_stride_equal_lexsort(memory):
    records = trades(500_000)
    batches = [*np.split(records, [0, 1, 10, 10, 200_000]), records[::-3], records[:0]]
    found = list(extsort.sort_batches(iter(batches), key=KEY, memory=memory))
    assert same(joined(found), by_key(joined(batches)))
    for batch in found:
        assert 0 < batch.nbytes <= 2 << 20
        assert batch.flags.c_contiguous and batch.flags.aligned and batch.flags.writeable


def test_a_buffer_that_the_iterable_reuses():
    def refilled(buffer):
        for value in range(1000, 0, -1):
            buffer[:] = value
            yield buffer

    found = joined(extsort.sort_batches(refilled(np.empty((3, 2), int)), key=1), int)
    assert same(found, np.arange(1, 1001).repeat(6).reshape(-1, 2))


def test_rows_larger_than_a_batch():
    rows = np.arange(3, 0, -1, dtype="u1").repeat(3 << 20).reshape(3, -1)
    assert [batch[:, -1].tolist() for batch in extsort.sort_batches([rows])] == [[1], [2], [3]]


def test_nothing_gives_nothing():
    assert list(extsort.sort_batches([], key=KEY)) == []
    assert list(extsort.sort_batches([trades(0)] * 2, key=KEY)) == []


def test_one_array_or_dataset_is_one_batch(tmp_path):
    rows = np.array([[3, 1], [2, 9]])
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for whole in rows, file.create_dataset("rows", data=rows):
            assert same(joined(extsort.sort_batches(whole), int), rows[::-1])


def test_paths(tmp_path):
    records = trades(1000)
    path = saved(tmp_path / "a.npy", records)
    assert same(joined(extsort.sort_batches(path, key=KEY)), by_key(records))
    twice = joined(extsort.sort_batches([str(path), path], key=KEY, limit=1500))
    assert same(twice, by_key(joined([records, records]))[:1500])
    rows = np.asfortranarray([[3, 1], [2, 9]])
    (found,) = extsort.sort_batches(saved(tmp_path / "f.npy", rows), key=0)
    assert same(found, rows[::-1])
    (tmp_path / "raw").write_bytes(b"#b1a2")
    (found,) = extsort.sort_batches(tmp_path / "raw", header=1, dtype=("S1", 2))
    assert found.tolist() == [[b"a", b"2"], [b"b", b"1"]]
    (found,) = extsort.sort_batches(tmp_path / "raw", header=1, record_size=2)
    assert same(found, np.array([b"a2", b"b1"], "V2"))


def test_ten_times_the_budget_stays_within_it():
    budget = 16 << 20
    count = 10 * budget // (32 * 10_000) + 1
    work = f"""
def batches():
    for _ in range({count}):
        yield generator.integers(0, 1 << 62, (10_000, 8))[:, ::2]
rows, last = 0, 0
for batch in extsort.sort_batches(batches(), key=[0, 1], memory={budget}):
    assert last <= batch[0, 0] and (np.diff(batch[:, 0]) >= 0).all()
    rows, last = rows + len(batch), batch[-1, 0]
assert rows == {count} * 10_000
"""
    assert memory_growth(work) <= budget + (16 << 20)


@pytest.mark.parametrize(
    ("odd", "kind", "message"),
    [
        (np.zeros(3, "f4"), ValueError, "has dtype float32, but the first has dtype float64"),
        (np.zeros(0, ">f8"), ValueError, "has dtype >f8"),
        (np.zeros((3, 2)), ValueError, r"rows of shape \(2,\)"),
        (np.array(1.0), ValueError, "0-dimensional"),
        ([1.0], TypeError, "is a list"),
    ],
)
def test_an_odd_batch_is_named_by_its_number(odd, kind, message):
    with pytest.raises(kind, match=rf"batch 2 \(counting from 0\).*{message}"):
        next(extsort.sort_batches([np.zeros(3), np.zeros(0), odd]))


def test_mistakes_show_at_the_call_or_with_the_first_records():
    with pytest.raises(ValueError, match="not a size"):
        extsort.sort_batches([], memory="much")
    with pytest.raises(TypeError, match="header: it describes a file"):
        extsort.sort_batches([], header=1)
    with pytest.raises(TypeError, match="not iterable"):
        extsort.sort_batches(7)
    with pytest.raises(ValueError, match="dtype is given as int8"):
        next(extsort.sort_batches([trades(3)], dtype="i1"))
    with pytest.raises(ValueError, match="tmie"):
        next(extsort.sort_batches(itertools.repeat(trades(1000)), key="tmie"))


@pytest.mark.parametrize("raised", [LookupError("mine"), OSError(2, "mine"), KeyboardInterrupt()])
def test_an_exception_in_the_iterable_is_passed_on(tmp_path, raised):
    def failing():
        yield trades(400_000)
        assert scratch_files(tmp_path)
        raise raised

    with pytest.raises(type(raised)) as caught:
        next(extsort.sort_batches(failing(), memory="2M", temp_dir=tmp_path))
    assert caught.value is raised
    assert not scratch_files(tmp_path)


@pytest.mark.parametrize("how", ["close", "drop", "exhaust"])
def test_the_end_frees_the_scratch(tmp_path, how):
    batches = extsort.sort_batches([trades(500_000)], memory="2M", temp_dir=tmp_path)
    first = next(batches)
    assert scratch_files(tmp_path)
    if how == "close":
        batches.close()
    elif how == "drop":
        del batches
    else:
        list(batches)
    assert not scratch_files(tmp_path)
    assert first["symbol"][0] == b""


@pytest.mark.parametrize("is_file", [False, True])
def test_a_sort_whose_progress_refers_to_its_holder_is_collected(tmp_path, is_file):
    class Reader:
        def __init__(self, source):
            self.batches = extsort.sort_batches(
                source, memory="2M", temp_dir=tmp_path, progress=self.show
            )

        def show(self, progress):
            pass

    records = trades(500_000)
    source = saved(tmp_path / "in.npy", records) if is_file else [records]
    waiting, running = Reader(source), Reader(source)
    next(running.batches)
    assert scratch_files(tmp_path)
    readers = [weakref.ref(waiting), weakref.ref(running)]
    del waiting, running
    gc.collect()
    assert [reader() for reader in readers] == [None, None]
    assert not scratch_files(tmp_path)


def test_python_exits_and_forks_with_a_sort_half_read():
    script = """
import extsort, numpy as np, os, sys
batches = extsort.sort_batches([np.arange(2_000_000)], progress=lambda progress: None)
next(batches)
if os.fork():
    assert os.wait()[1] == 0
    assert sum(map(len, batches)) > 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_ctrl_c_cancels_while_python_threads_run(tmp_path):
    with endless_pipe_with_ctrl_c(tmp_path / "pipe"), pytest.raises(KeyboardInterrupt):
        next(extsort.sort_batches(tmp_path / "pipe", dtype="S64", memory="2M", temp_dir=tmp_path))
    assert not scratch_files(tmp_path)
