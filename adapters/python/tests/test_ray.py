"""extsort.ray on a cluster of two nodes. Run these in a network namespace: see .ci/python."""

import gzip
import os
import signal
import socket
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import laspy
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from astropy.io import fits

import extsort
import loopback
from samples import KEY, TRADE, by_key, names, same, saved, trades


@pytest.fixture(scope="module", autouse=True)
def cluster():
    # Workers cannot import this module, and some tasks call its functions.
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with loopback.cluster(nodes=2, cpus=1, object_store=80 << 20):
        assert len(ray.nodes()) == 2
        yield


def joined(report):
    return np.concatenate([np.load(part) for part in report.parts], dtype=TRADE)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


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
        wait_until(lambda: len(attempts()) >= 2)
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
        {"key": [0, 1], "unique": True, "keep": "last"},
        {"key": "price:nulls-first", "reverse": True},
        {"key": "price:nulls-last", "reverse": True},
    ],
    ids=str,
)
def test_the_parts_equal_the_sort_on_one_machine(tmp_path, options):
    records = trades(100_000)
    records["price"][::9] = np.nan if "sum" not in options else 0
    pieces = np.split(records, [0, 1, 70_000, 70_010])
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
    assert [merge.records for merge in report.merges] == [40_000] * 5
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
    options = {"layout": "layout.toml", "metadata": "first", "temp_dir": "."}
    report = extsort.ray.sort(list("0123"), "out", parts=2, **options)
    found = [part.read_bytes() for part in report.parts]
    assert found == [b"first\r\naa\r\nbb\r\n", b"first\r\ncc\r\nzz\r\n"]


def write_numbers(path, count):
    values = np.random.default_rng(count).normal(size=count) * 100
    lines = [f"{value:9.2e}" if number % 9 else " " * 9 for number, value in enumerate(values)]
    path.write_text("\n".join(["title", *lines, "the end\n"]))
    return {"format": "text", "header": 1, "trailer": 1, "key": "0:num9:desc:nulls-last"}


def write_las(path, count):
    cloud = laspy.create(point_format=3)
    cloud.X, cloud.Y, cloud.Z = np.random.default_rng(count).integers(-999, 999, (3, count))
    with path.open("wb") as file:
        cloud.write(file)
    return {"key": ["Z", "X:desc"]}


def write_fits(path, count):
    table = fits.BinTableHDU(
        trades(count)[["time", "price"]].astype([("time", "i8"), ("price", "f4")])
    )
    table.writeto(path, checksum=True)
    return {"key": "time"}


@pytest.mark.parametrize("write", [write_numbers, write_las, write_fits])
def test_parts_with_headers_and_trailers_equal_those_of_one_machine(tmp_path, write):
    inputs = [tmp_path / "a", tmp_path / "b"]
    write(inputs[0], 700)
    options = write(inputs[1], 301) | {"parts": 3}
    alone = extsort.sort_file(inputs, tmp_path / "alone", **options)
    report = extsort.ray.sort(inputs, tmp_path / "out", **options)
    for part in report.parts:
        assert part.read_bytes() == (tmp_path / "alone" / part.name).read_bytes()
    assert set(report.warnings) == set(alone.warnings)


def test_a_fits_table_keeps_its_heap(tmp_path):
    lists = np.array([np.arange(row % 5, dtype="i2") + row for row in range(100)], object)
    columns = [
        fits.Column("row", "K", array=np.arange(100)),
        fits.Column("list", "PI()", array=lists),
    ]
    fits.BinTableHDU.from_columns(columns).writeto(tmp_path / "in.fits")
    report = extsort.ray.sort(tmp_path / "in.fits", tmp_path / "out", parts=2, key="row:desc")
    found = [row.tolist() for part in report.parts for row in fits.getdata(part)["list"]]
    assert found == [row.tolist() for row in lists[::-1]]


def random_lines(count):
    """Each has a letter of two bytes or one, a number or blanks, and a tail of any length."""
    generator = np.random.default_rng(count)
    letters = generator.choice(["a", "b", "\N{GREEK SMALL LETTER PI}"], count)
    numbers = generator.choice(["   ", "1e2", "100", "-.5", "  7"], count)
    tails = ("x" * length for length in generator.integers(0, 200, count))
    return ["".join(pieces) for pieces in zip(letters, numbers, tails, strict=True)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"reverse": True, "unique": True},
        {"key": "1:num3:nulls-first", "chars": True, "reverse": True},
        {"key": "1:num3:nulls-last", "chars": True, "reverse": True},
        {"key": "0:bytes5", "unique": True, "keep": "last"},
    ],
    ids=str,
)
def test_parts_of_lines_equal_the_sort_on_one_machine(tmp_path, options):
    lines = random_lines(30_000)
    # The first shows no line end, so the second settles which one it gets.
    texts = ["b  1", "\r\n".join(lines[:20_000]), "", "\n".join(lines[20_000:])]
    inputs = [tmp_path / str(number) for number in range(len(texts))]
    for path, text in zip(inputs, texts, strict=True):
        path.write_bytes(text.encode())
    options = options | {"format": "lines"}
    alone = extsort.sort_file(inputs, tmp_path / "alone", **options)
    report = extsort.ray.sort(inputs, tmp_path / "out", parts=5, memory="4M", **options)
    found = b"".join(part.read_bytes() for part in report.parts)
    assert found == (tmp_path / "alone").read_bytes()
    assert (report.records, report.records_out) == (alone.records, alone.records_out)
    assert len(report.sorts) > 2


def test_parts_of_equal_lines_are_even_and_have_the_header_and_trailer(tmp_path):
    (tmp_path / "in").write_text("title\n" + "same\n" * 900 + "the end")
    layout = {"format": "lines", "header": 1, "trailer": 1}
    report = extsort.ray.sort(tmp_path / "in", tmp_path / "out", parts=3, **layout)
    counts = [merge.records for merge in report.merges]
    expected = ["title\n" + "same\n" * count + "the end\n" for count in counts]
    assert [part.read_text() for part in report.parts] == expected
    # A cut goes by bytes, and may be off by a line in each run.
    assert sum(counts) == 900
    assert all(abs(count - 300) <= len(report.sorts) for count in counts)


def test_a_bad_line_in_a_later_shard_has_its_number_in_the_file(tmp_path):
    (tmp_path / "in").write_text("title\n" + "1 and more\n" * 1000 + "?\n")
    layout = {"format": "lines", "header": 1, "key": "0:num1"}
    with pytest.raises(ValueError, match="line 1002"):
        extsort.ray.sort(tmp_path / "in", tmp_path / "out", parts=2, **layout)


def test_what_cannot_be_cut_is_named(tmp_path):
    (tmp_path / "in.gz").write_bytes(gzip.compress(b"b\na\nend\n"))
    with pytest.raises(ValueError, match="what follows its records"):
        extsort.ray.sort(tmp_path / "in.gz", tmp_path / "out", parts=2, trailer=1)
    with pytest.raises(ValueError, match="a pipe or a device, which cannot be cut"):
        extsort.ray.sort("/dev/null", tmp_path / "out", parts=2, record_size=1)
    assert names(tmp_path) == ["in.gz"]


def orders(number):
    random = np.random.default_rng(number)
    cities = [None if city == 0 else f"c,{city}\n" for city in random.integers(0, 300, 2000)]
    return pa.table({"city": cities, "n": random.integers(0, 9, 2000), "file": [number] * 2000})


@pytest.mark.parametrize("options", [{}, {"reverse": True, "unique": True, "keep": "last"}])
def test_parquet(tmp_path, options):
    inputs = [tmp_path / f"{number}.parquet" for number in range(3)]
    for number, path in enumerate(inputs):
        pq.write_table(orders(number), path)
    extsort.sort_file(inputs, tmp_path / "one.parquet", key="city", **options)
    report = extsort.ray.sort(inputs, tmp_path / "out", parts=3, key="city", **options)
    assert [part.name for part in report.parts] == [f"part-0000{n}.parquet" for n in range(3)]
    parts = [pq.read_table(part) for part in report.parts]
    assert pa.concat_tables(parts) == pq.read_table(tmp_path / "one.parquet")
    assert min(map(len, parts)) > report.records_out / 4


def as_csv(table):
    return table.to_pandas().to_csv(index=False).encode()


def as_jsonl(table):
    return table.to_pandas().to_json(orient="records", lines=True).encode()


def as_lines(table):
    return "".join(f"{row['n']} {row['file']}\n" for row in table.to_pylist()).encode()


@pytest.mark.parametrize(
    ("name", "encode", "options"),
    [
        ("csv", as_csv, {"key": ["n:desc", "city"]}),
        ("csv.gz", as_csv, {"key": "city", "sum": "n", "count": True, "output_codec": "gzip"}),
        ("jsonl", as_jsonl, {"key": "city", "reverse": True}),
        ("txt.gz", as_lines, {"key": "1,1n", "unique": True}),
        ("txt", as_lines, {"key": "1,1nr", "unique": True}),
        ("txt", as_lines, {"count": True}),
    ],
)
def test_text_that_is_a_table_or_compressed(tmp_path, name, encode, options):
    inputs = [tmp_path / f"{number}.{name}" for number in range(3)]
    for number, path in enumerate(inputs):
        text = encode(orders(2 - number))
        path.write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    extsort.sort_file(inputs, tmp_path / "one", **options | {"output_codec": "none"})
    report = extsort.ray.sort(inputs, tmp_path / "out", parts=3, **options)
    parts = [part.read_bytes() for part in report.parts]
    if "output_codec" in options:
        assert report.parts[0].name == "part-00000.csv.gz"
        parts = [gzip.decompress(part) for part in parts]
    if encode is as_csv:
        parts[1:] = [part.partition(b"\n")[2] for part in parts[1:]]
    assert b"".join(parts) == (tmp_path / "one").read_bytes()


def test_arrays_that_are_compressed_or_in_fortran_order(tmp_path):
    points = np.random.default_rng(0).integers(0, 50, (2, 1000, 2))
    first = saved(tmp_path / "first.npy", np.asfortranarray(points[0]))
    second = tmp_path / "second.npy.gz"
    second.write_bytes(gzip.compress(saved(tmp_path / "plain.npy", points[1]).read_bytes()))
    report = extsort.ray.sort([first, second], tmp_path / "out", parts=2, key=0)
    rows = points.reshape(-1, 2)
    expected = rows[np.argsort(rows[:, 0], kind="stable")]
    assert same(np.concatenate([np.load(part) for part in report.parts]), expected)


def test_progress_comes_as_tasks_end(tmp_path):
    records, seen = trades(1000), []
    source = saved(tmp_path / "in.npy", records)
    extsort.ray.sort(source, tmp_path / "out", parts=3, progress=seen.append)
    assert [now.phase for now in seen] == ["split"] * 2 + ["output"] * 3
    assert seen[1].done == seen[4].done == seen[4].total == records.nbytes


def test_warnings_point_at_the_caller(tmp_path):
    source = saved(tmp_path / "in.npy", trades(10))
    with pytest.warns(extsort.SortWarning, match="no such temp directory") as caught:
        report = extsort.ray.sort(source, tmp_path / "out", parts=2, temp_dir=tmp_path / "absent")
    ours = [warning for warning in caught if warning.category is extsort.SortWarning]
    assert [str(warning.message) for warning in ours] == report.warnings
    assert {warning.filename for warning in ours} == {__file__}


def test_an_input_that_changes_between_tasks_is_an_error(tmp_path):
    source = tmp_path / "in"
    source.write_bytes(b"dcba")

    def append(progress):
        if progress.phase == "output":
            with source.open("ab") as file:
                file.write(b"e")

    with pytest.raises(ValueError, match="in: it was changed or replaced during the sort"):
        extsort.ray.sort(source, tmp_path / "out", parts=1, record_size=1, progress=append)
    assert names(tmp_path) == ["in"]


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

    def interrupting(job, *arguments):
        os.kill(driver, signal.SIGINT)
        wait_until(lambda: not job.work.exists())

    monkeypatch.setattr(extsort.ray, "_merge_range", interrupting)
    with pytest.raises(KeyboardInterrupt):
        extsort.ray.sort(saved(tmp_path / "in.npy", trades(100)), tmp_path / "out", parts=1)
    assert names(tmp_path) == ["in.npy"]


@pytest.mark.parametrize("step", ["sort", "merge"])
def test_a_task_that_outlives_its_sort_stops_by_itself(tmp_path, monkeypatch, step):
    driver, source = os.getpid(), tmp_path / "in"
    source.write_bytes(b"one record")
    sort_shard = extsort.ray._sort_shard

    def outliving(job, shard):
        os.kill(driver, signal.SIGINT)
        wait_until(lambda: not job.work.exists())

        # It writes outside the work directory, so only being stopped keeps it from that.
        def write(action):
            return action(extsort._native.Shards(job.keywords, job.inputs), tmp_path / "written")

        redirected = SimpleNamespace(write=write, require_work=job.require_work)
        try:
            if step == "sort":
                sort_shard(redirected, shard)
            else:
                extsort.ray._merge_range(redirected, [source], 0, 1)
        except FileNotFoundError:
            (tmp_path / "stopped").touch()

    monkeypatch.setattr(extsort.ray, "_sort_shard", outliving)
    monkeypatch.delattr(ray, "cancel")
    with pytest.raises(KeyboardInterrupt):
        extsort.ray.sort(source, tmp_path / "out", parts=1, record_size=10)
    wait_until(lambda: {"stopped", "written"} & set(names(tmp_path)))
    assert names(tmp_path) == ["in", "stopped"]


def test_a_node_that_lacks_the_work_directory_is_named_as_the_cause(tmp_path):
    job = extsort.ray._Job({"threads": 1, "memory": 1 << 20}, [], tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="a node does not see it"):
        extsort.ray._map(extsort.ray._sort_shard, job, [([],)], extsort.ray._Phase("", [0], None))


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
