"""Failures are the usual Python exceptions, and leave nothing behind."""

import dataclasses
import errno
import io
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import extsort
from extsort import _native
from extsort._options import SortOptions
from samples import endless_pipe_with_ctrl_c, names, saved, trades


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved(Path("in.npy"), trades(100))


@pytest.mark.parametrize(
    ("src", "dst", "options", "kind", "number", "filename"),
    [
        ("absent", "out", {}, FileNotFoundError, errno.ENOENT, "absent"),
        ("in.npy", "absent/out", {}, FileNotFoundError, errno.ENOENT, "absent/out"),
        ("in.npy", "out", {"layout": "a.toml"}, FileNotFoundError, errno.ENOENT, "a.toml"),
        (".", "out", {}, IsADirectoryError, errno.EISDIR, "."),
        ("in.npy", ".", {}, IsADirectoryError, errno.EISDIR, "."),
        ("in.npy", ".", {"parts": 2}, OSError, errno.ENOTEMPTY, "."),
        ("in.npy", "in.npy", {"parts": 2}, NotADirectoryError, errno.ENOTDIR, "in.npy"),
        ("in.npy", "/dev/full", {}, OSError, errno.ENOSPC, "/dev/full"),
    ],
)
def test_os_errors_have_a_number_and_a_file(tmp_path, src, dst, options, kind, number, filename):
    with pytest.raises(kind) as caught:
        extsort.sort_file(src, dst, **options)
    assert (caught.value.errno, caught.value.filename) == (number, filename)
    assert "os error" not in str(caught.value)
    assert names(tmp_path) == ["in.npy"]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"key": "tmie"}, ValueError, "tmie"),
        ({"key": 4}, ValueError, "key: there is no column 4"),
        ({"key": [1.0]}, TypeError, "key: "),
        ({"key": True}, TypeError, "key: "),
        ({"key": b"a"}, TypeError, "key: "),
        ({"progress": True}, TypeError, "progress: "),
        ({"key": {"time", "symbol"}}, TypeError, "key: "),
        ({"key": {"time": "desc"}}, TypeError, "key: "),
        ({"key": []}, ValueError, "key: the list is empty"),
        ({"temp_dir": {"a", "b"}}, TypeError, "give a path or a list"),
        ({"temp_dir": io.BytesIO(b"a")}, TypeError, "give a path or a list"),
        ({"memory": 4}, ValueError, "the minimum is"),
        ({"memory": "G"}, ValueError, "memory: .* is not a size"),
        ({"memory": -1e9}, ValueError, "memory: .* is negative"),
        ({"memory": float("inf")}, ValueError, "memory: .* too large"),
        ({"memory": float("nan")}, ValueError, "memory: give a number"),
        ({"limit": 1.5}, TypeError, "limit: "),
        ({"threads": 0}, ValueError, "at least 1"),
        ({"limit": -1}, ValueError, "limit: -1 is negative"),
        ({"header": True}, TypeError, "header: give a number"),
        ({"reverse": "no"}, TypeError, "reverse: "),
        ({"parts": 0}, ValueError, "parts"),
        ({"format": "xlsx"}, ValueError, "not a format"),
        ({"backend": "mmap"}, ValueError, "unknown backend"),
        ({"merger": "heap"}, ValueError, "not a merger"),
        ({"dtype": object}, ValueError, "object dtype"),
        ({"dtype": "f8"}, ValueError, "describes itself"),
        ({"format": "raw", "record_size": 1000}, ValueError, "left over"),
        ({"unique": True, "sum": "price"}, ValueError, "cannot be combined"),
        ({"order": "time"}, TypeError, r"sort_file\(\) got an unexpected keyword argument 'order'"),
    ],
)
def test_bad_options(tmp_path, source, options, kind, message):
    with pytest.raises(kind, match=message):
        extsort.sort_file(source, "out", **options)
    assert names(tmp_path) == ["in.npy"]


def test_bad_arguments(source):
    with pytest.raises(ValueError, match="empty"):
        extsort.sort_file([], "out")
    with pytest.raises(TypeError, match="PathLike"):
        extsort.sort_file(np.arange(3), "out")
    with pytest.raises(TypeError, match="unexpected keyword argument 'unique'"):
        extsort.check_file(source, unique=True)


def test_a_list_of_more_files_than_the_budget_takes():
    Path("list").write_text("in.npy\n" * 100_000)
    with pytest.raises(ValueError, match=r"list: it names too many files.*4194304"):
        extsort.sort_file(None, "out", files_from="list", memory="4M")


def test_a_total_that_does_not_fit():
    records = np.array([(1, 200), (1, 200)], [("key", "u1"), ("count", "u1")])
    with pytest.raises(OverflowError, match="400"):
        extsort.sort_file(saved("counts.npy", records), "out", key="key", sum="count")


def test_memory_that_the_system_refuses():
    with open("sparse", "wb") as file:
        file.truncate(2 << 30)
    script = """
import extsort, resource
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
extsort.sort_file("sparse", "/dev/null", record_size=1024, memory="8G", threads=1)
"""
    ran = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert "MemoryError: cannot allocate" in ran.stderr


def test_ctrl_c_cancels_an_endless_sort_while_python_threads_run(tmp_path):
    """The input comes from a Python thread, so without the GIL's release this would hang."""
    with endless_pipe_with_ctrl_c("pipe"), pytest.raises(KeyboardInterrupt):
        extsort.sort_file("pipe", "out", record_size=64, parts=2, memory="2M", temp_dir=".")
    assert names(tmp_path) == ["in.npy", "pipe"]


def test_another_ctrl_c_leaves_a_read_that_blocks(tmp_path):
    os.mkfifo("pipe")
    script = "import extsort; extsort.sort_file('pipe', 'out', record_size=64)"
    child = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL)
    with open("pipe", "wb"):
        for _ in range(100):
            child.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
        assert child.returncode == -signal.SIGINT
    assert names(tmp_path) == ["in.npy", "pipe"]


def test_the_typed_keywords_are_the_library_s_options():
    assert {*_native.option_names(), "progress"} == SortOptions.__optional_keys__


def test_every_keyword_and_entry_of_a_report_is_documented():
    manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
    for name in SortOptions.__optional_keys__:
        assert re.search(rf"^ +(\w+, )*{name}[,:]", extsort.sort_file.__doc__, re.MULTILINE), name
        assert f"`{name}`" in manual
    for field in dataclasses.fields(extsort.Report):
        assert f"`{field.name}`" in manual


def test_a_number_type_that_numpy_lacks_is_no_key():
    weights = np.array([1, -2], ml_dtypes.bfloat16)
    weights.tofile("raw")
    with pytest.raises(ValueError, match="bfloat16"):
        extsort.sort_file("raw", "out", dtype=ml_dtypes.bfloat16)
    with pytest.raises(ValueError, match="bfloat16"):
        extsort.sort_file(saved("weights.npy", weights), "out")
