"""Records, and NumPy's answer for them."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import numpy as np

TRADE = np.dtype([("symbol", "S4"), ("time", "<i8"), ("price", ">f4"), ("serial", "<u8")])
KEY = ["symbol", "time:desc"]


def trades(count, times=1000):
    """Many have equal keys, and their serial numbers show the order that they came in."""
    generator = np.random.default_rng(count)
    records = np.empty(count, TRADE)
    records["symbol"] = generator.choice([b"", b"A", b"AB", b"MSFT", b"\xff\xff\xff\xff"], count)
    records["time"] = generator.integers(-times, times, count)
    records["price"] = generator.normal(size=count)
    records["serial"] = np.arange(count)
    return records


def order(records):
    return np.lexsort([-records["time"], records["symbol"]])


def by_key(records):
    return records[order(records)]


# About what a sort of arrays loads of a release build.
RELEASE_CODE = 4 << 20


def memory_growth(work):
    """The most that this code adds to the resident size of a new Python.

    The code of an unoptimised module counts only as far as a release has any to load.
    """
    script = f"""
import extsort, numpy as np
def status(name):
    return next(int(l.split()[1]) << 10 for l in open("/proc/self/status") if l.startswith(name))
def code():
    size = 0
    for words in map(str.split, open("/proc/self/smaps")):
        if not words[0].endswith(":"):
            is_ours = words[-1] == extsort._native.__file__ and "w" not in words[1]
        elif words[0] == "Rss:" and is_ours:
            size += int(words[1]) << 10
    return size
generator = np.random.default_rng(0)
before, code_before = status("VmRSS"), code()
{work}
print(status("VmHWM") - before - max(0, code() - code_before - {RELEASE_CODE}))
"""
    return int(subprocess.check_output([sys.executable, "-c", script]))


def saved(path, records):
    np.save(path, records)
    return path


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def same(found, expected):
    """Compares bytes, so NaNs and the signs of zeros count."""
    alike = found.dtype == expected.dtype and found.shape == expected.shape
    return alike and found.tobytes() == expected.tobytes()


@contextmanager
def endless_pipe_with_ctrl_c(path):
    """A Python thread feeds a new pipe at `path`, presses Ctrl-C, and feeds on until it closes."""
    os.mkfifo(path)

    def feed():
        with suppress(BrokenPipeError), open(path, "wb", buffering=0) as pipe:
            pipe.write(bytes(8 << 20))
            os.kill(os.getpid(), signal.SIGINT)
            while True:
                pipe.write(bytes(1 << 16))

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    yield
    feeder.join()
