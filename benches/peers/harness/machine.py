"""Puts the machine into a known state, and describes it."""

import fcntl
import json
import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BenchError
from .tools import output_of


def cache(path: Path) -> None:
    with open(path, "rb", buffering=0) as file, open(os.devnull, "wb") as sink:
        while os.sendfile(sink.fileno(), file.fileno(), None, 1 << 30):
            pass


def evict(path: Path) -> None:
    with open(path, "rb") as file:
        # Dirty pages would stay.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def ballast(program: Path, leave_free: int) -> Iterator["subprocess.Popen[bytes]"]:
    """Holds all but `leave_free` bytes of memory. The process ends when its input closes."""
    pipe = subprocess.PIPE
    with subprocess.Popen([program, str(leave_free)], stdin=pipe, stdout=pipe) as process:
        if not (process.stdout and process.stdout.readline()):
            raise BenchError("the ballast process could not take its memory")
        yield process


@contextmanager
def exclusive(work_dir: Path) -> Iterator[None]:
    with open(work_dir / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BenchError(f"{work_dir} is in use by another comparison") from None
        yield


def disk_rate(program: Path, directory: Path, scale: float) -> str:
    """Measures the disk on 2 GB times `scale`, and says what it does."""
    os.sync()
    rates = json.loads(output_of([program, directory, str(max(1 << 20, round(2e9 * scale)))]))
    return f"The disk wrote {rates['write'] / 1e9:.2f} GB/s and read {rates['read'] / 1e9:.2f}."


def disk_fullness(directory: Path) -> float:
    usage = shutil.disk_usage(directory)
    return usage.used / (usage.used + usage.free)


def busy_seconds() -> float:
    """CPU time of the whole machine, with the kernel's write-back and with time stolen from it."""
    user, nice, system, _idle, _iowait, *rest = map(int, _field("/proc/stat", "cpu ").split())
    return (user + nice + system + sum(rest[:3])) / os.sysconf("SC_CLK_TCK")


def describe() -> str:
    model = _field("/proc/cpuinfo", "model name").lstrip("\t :") or platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{model}, {cores} cores, {memory:.0f} GiB, Linux {platform.release()}"


def _field(path: str, name: str) -> str:
    with open(path) as lines:
        return next((line[len(name) :].strip() for line in lines if line.startswith(name)), "")
