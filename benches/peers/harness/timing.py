"""Times one process."""

import os
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

from . import machine
from .results import Run
from .tools import HERE, Command


def time_process(command: Command, output: Path, timeout: float) -> Run:
    """Runs from the start of `command` until `output` is on the disk."""
    directory = output.parent
    log = directory / "log"
    environment = {
        **os.environ,
        "LC_ALL": "C",
        # A backtrace would bury the cause of a failure.
        "RUST_BACKTRACE": "0",
        "STXXLLOGFILE": os.devnull,
        "STXXLERRLOGFILE": os.devnull,
    }
    load, fullness = os.getloadavg()[0], machine.disk_fullness(directory)
    with open(log, "wb") as sink:
        busy, start = machine.busy_seconds(), time.perf_counter()
        process = subprocess.Popen(
            command, cwd=HERE, env=environment, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink
        )
        finished, usage = _wait(process, timeout)

    error = None
    before_sync = time.process_time()
    if not finished:
        error = f"not done after {timeout:g} s"
    elif process.returncode != 0:
        lines = log.read_text(errors="replace").strip().splitlines()
        cause = next((line for line in reversed(lines) if "error" in line.lower()), None)
        error = f"exit status {process.returncode}: {cause or ''.join(lines[-1:])}"
    elif not output.exists():
        error = "no output"
    else:
        with open(output, "rb") as file:
            os.fsync(file.fileno())
    return Run(
        wall=time.perf_counter() - start,
        user=usage.ru_utime,
        system=usage.ru_stime + time.process_time() - before_sync,
        machine_cpu=machine.busy_seconds() - busy,
        peak_rss=usage.ru_maxrss << 10,
        written=usage.ru_oublock * 512,
        load=load,
        disk_fullness=fullness,
        error=error,
    )


def _wait(
    process: "subprocess.Popen[bytes]", timeout: float
) -> tuple[bool, resource.struct_rusage]:
    """Kills the process if time runs out or the user interrupts."""
    handle = os.pidfd_open(process.pid)
    finished = False
    try:
        finished = bool(select.select([handle], [], [], timeout)[0])
    finally:
        if not finished:
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return finished, usage
