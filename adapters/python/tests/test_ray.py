"""extsort.ray on a cluster of two nodes. Run these in a network namespace: see .ci/python."""

import os
import signal
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import ray

import extsort
import loopback
from samples import KEY, TRADE, by_key, names, same, saved, trades


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with loopback.cluster(nodes=2, cpus=1, object_store=80 << 20):
        assert len(ray.nodes()) == 2
        yield


def joined(report):
    return np.concatenate([np.load(part) for part in report.parts], dtype=TRADE)


def spy_on(monkeypatch, name, log):
    """Has every attempt at a task note its task, process and node before it starts."""
    task = getattr(extsort.ray, name)

    def noting(*arguments):
        context = ray.get_runtime_context()
        with log.open("a") as file:
            file.write(f"{context.get_task_id()} {os.getpid()} {context.get_node_id()}\n")
        return task(*arguments)

    log.touch()
    monkeypatch.setattr(extsort.ray, name, noting)
    return lambda: [line.split() for line in log.read_text().splitlines()]


def is_writing(pid, directory):
    """Whether the process has a task's file open that it has yet to give a name."""
    with suppress(FileNotFoundError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            target = descriptor.readlink()
            is_tasks = target.is_relative_to(directory) and target.parent.name == "work"
            if is_tasks and (descriptor.stat().st_nlink == 0 or target.name.startswith(".")):
                return True
    return False


def kill_in_mid_task(attempts, directory, ended):
    """Stops a worker, proves that its output is unfinished, kills it, and returns its task."""
    while not ended.wait(0.001):
        for pid in {int(pid) for _, pid, _ in attempts()}:
            if not is_writing(pid, directory):
                continue
            os.kill(pid, signal.SIGSTOP)
            while any(state(thread) not in "TX" for thread in Path(f"/proc/{pid}/task").iterdir()):
                time.sleep(0.001)
            if is_writing(pid, directory):
                task = [task for task, other, _ in attempts() if int(other) == pid][-1]
                os.kill(pid, signal.SIGKILL)
                return task
            os.kill(pid, signal.SIGCONT)
    return None


def state(thread):
    with suppress(FileNotFoundError, ProcessLookupError):
        return (thread / "stat").read_text().rpartition(") ")[2][0]
    return "X"


@pytest.mark.parametrize("task", ["_sort_shard", "_merge_range"])
def test_a_worker_killed_in_mid_task_is_retried(tmp_path, monkeypatch, task):
    records = trades(1_000_000)
    source = saved(tmp_path / "in.npy", records)
    attempts, ended = spy_on(monkeypatch, task, tmp_path / "log"), threading.Event()
    with ThreadPoolExecutor() as pool:
        killer = pool.submit(kill_in_mid_task, attempts, tmp_path, ended)
        try:
            report = extsort.ray.sort(source, tmp_path / "out", parts=8, key=KEY, memory="8M")
        finally:
            ended.set()
    counts = Counter(task for task, _, _ in attempts())
    assert {task: count for task, count in counts.items() if count > 1} == {killer.result(): 2}
    assert same(joined(report), by_key(records))
    assert names(tmp_path) == ["in.npy", "log", "out"]
    assert names(tmp_path / "out") == [f"part-0000{number}" for number in range(8)]


def test_both_nodes_work(tmp_path, monkeypatch):
    attempts = spy_on(monkeypatch, "_sort_shard", tmp_path / "log")
    noting = extsort.ray._sort_shard

    def once_two_have_started(*arguments):
        written = noting(*arguments)
        deadline = time.monotonic() + 60
        while len(attempts()) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return written

    monkeypatch.setattr(extsort.ray, "_sort_shard", once_two_have_started)
    extsort.ray.sort(saved(tmp_path / "in.npy", trades(100)), tmp_path / "out", parts=1)
    assert len({node for _, _, node in attempts()}) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"key": KEY},
        {"key": KEY, "reverse": True},
        {"key": "symbol", "reverse": True},
        {"key": KEY, "unique": True},
        {"key": KEY, "unique": True, "reverse": True},
        {"key": KEY, "sum": "price"},
        {"key": "symbol", "sum": "serial", "reverse": True},
        {"sum": "serial"},
    ],
    ids=str,
)
def test_the_parts_equal_the_sort_on_one_machine(tmp_path, options):
    pieces = np.split(trades(100_000), [0, 1, 70_000, 70_010])
    inputs = [saved(tmp_path / f"{number}.npy", piece) for number, piece in enumerate(pieces)]
    alone = extsort.sort_file(inputs, tmp_path / "alone", **options)
    report = extsort.ray.sort(inputs, tmp_path / "out", parts=7, memory="2M", **options)
    assert same(joined(report), np.load(tmp_path / "alone"))
    assert (report.records, report.records_out) == (alone.records, alone.records_out)
    assert len(report.sorts) > 2


@pytest.mark.parametrize("pattern", ["equal", "one key has 99%", "sorted", "reversed", "random"])
def test_parts_are_even_and_shards_fit_whatever_the_keys(tmp_path, pattern):
    records = trades(200_000, times=1 << 40)
    serial = records["serial"].astype(np.int64)
    records["time"] = {
        "equal": 0,
        "one key has 99%": np.where(serial % 100, 0, records["time"]),
        "sorted": serial,
        "reversed": -serial,
        "random": records["time"],
    }[pattern]
    source = saved(tmp_path / "in.npy", records)
    report = extsort.ray.sort(source, tmp_path / "out", parts=5, key="time", memory="2M")
    assert same(joined(report), records[np.argsort(records["time"], kind="stable")])
    assert all(abs(merge.records - 40_000) < 1000 for merge in report.merges)
    assert {(sort.memory, sort.runs) for sort in report.sorts} == {(2 << 20, 0)}


@pytest.mark.parametrize("count", [0, 1, 3])
def test_more_parts_than_records(tmp_path, count):
    records = trades(count)
    (tmp_path / "out").mkdir()
    report = extsort.ray.sort(
        saved(tmp_path / "a.npy", records), tmp_path / "out", parts=4, key=KEY
    )
    assert len(names(tmp_path / "out")) == 4
    assert same(joined(report), by_key(records))


def test_every_text_part_has_the_first_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [b"", b"first\r\nzz", b"second\r\ncc\r\naa\r\n", b"third\r\nbb"]
    for number, text in enumerate(texts):
        Path(str(number)).write_bytes(text)
    Path("layout.toml").write_text('format = "text"\nheader = 1\n')
    report = extsort.ray.sort(list("0123"), "out", parts=2, layout="layout.toml", temp_dir=".")
    found = [part.read_bytes() for part in report.parts]
    assert found == [b"first\r\naa\r\nbb\r\n", b"first\r\ncc\r\nzz\r\n"]


def test_a_run_may_start_like_an_npy_file(tmp_path):
    (tmp_path / "raw").write_bytes(b"\xffNUMPY\x93NUMPY" * 2)
    report = extsort.ray.sort(tmp_path / "raw", tmp_path / "out", parts=1, dtype="S6")
    assert report.parts[0].read_bytes() == b"\x93NUMPY" * 2 + b"\xffNUMPY" * 2


def test_a_failed_sort_or_merge_leaves_nothing(tmp_path):
    source, out = tmp_path / "text", tmp_path / "out"
    source.write_text("a99\n" * 200_000 + "a?9\n")
    with pytest.raises(ValueError, match="line 200001") as caught:
        extsort.ray.sort(source, out, parts=3, format="text", key="1:dec2", memory="2M")
    assert type(caught.value) is ValueError
    assert names(tmp_path) == ["text"]

    source.write_text("a99\nb 1\na99\nc 1\n")
    with pytest.raises(OverflowError, match="198"):
        extsort.ray.sort(source, out, parts=3, format="text", key="0:bytes1", sum="1:dec2")
    assert names(tmp_path) == ["text"]


def test_ctrl_c_leaves_nothing(tmp_path, monkeypatch):
    driver = os.getpid()

    def interrupting(*arguments):
        os.kill(driver, signal.SIGINT)
        for _ in range(6000):
            time.sleep(0.01)

    monkeypatch.setattr(extsort.ray, "_merge_range", interrupting)
    with pytest.raises(KeyboardInterrupt):
        extsort.ray.sort(saved(tmp_path / "in.npy", trades(100)), tmp_path / "out", parts=1)
    assert names(tmp_path) == ["in.npy"]


@pytest.mark.parametrize(
    ("output", "options", "kind", "message"),
    [
        (".", {}, OSError, "not empty"),
        ("absent/out", {}, FileNotFoundError, "does not exist"),
        ("out", {"parts": 0}, ValueError, "1 to 100000 parts"),
        ("out", {"parts": 1.5}, TypeError, "parts: "),
        ("out", {"memory": 100}, ValueError, "the minimum is"),
        ("out", {"key": "tmie"}, ValueError, "tmie"),
        ("out", {"limit": 5}, TypeError, "unexpected keyword argument 'limit'"),
    ],
)
def test_mistakes_show_before_any_task(tmp_path, monkeypatch, output, options, kind, message):
    monkeypatch.delattr(extsort.ray, "_map")
    source = saved(tmp_path / "in.npy", trades(10))
    with pytest.raises(kind, match=message):
        extsort.ray.sort(source, tmp_path / output, **{"parts": 2} | options)
    assert names(tmp_path) == ["in.npy"]


def test_no_cluster_starts_beside_another_interface(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(RuntimeError, match="unshare"), loopback.cluster(1, 1, 80 << 20):
        pass
