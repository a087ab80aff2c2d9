"""The extsort program that the wheel installs."""

import os
import signal
import subprocess
import sysconfig
import time
from pathlib import Path

import extsort
from samples import names

PROGRAM = Path(sysconfig.get_path("scripts"), "extsort")


def run(*arguments, **options):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, check=False, **options)


def test_it_is_a_filter_with_the_program_s_exit_statuses():
    assert run("sort", "--format", "text", "-", "-o", "-", input=b"b\na\n").stdout == b"a\nb\n"
    assert run("check", "--format", "text", "-", input=b"b\na\n").returncode == 1
    refused = run("sort", "--frobnicate")
    assert (refused.returncode, refused.stderr[:9]) == (2, b"extsort: ")
    assert run("--version").stdout.decode().split() == ["extsort", extsort.__version__]


def test_a_name_need_not_be_utf_8_and_a_stream_may_be_closed(tmp_path):
    path = os.fsencode(tmp_path) + b"/\xff"
    Path(os.fsdecode(path)).write_text("b\na\n")
    command = '"$0" sort --format text "$1" -o "$1" --stats - >&- 2>&-'
    subprocess.run(["sh", "-c", command, PROGRAM, path], check=True)
    assert Path(os.fsdecode(path)).read_text() == "a\nb\n"


def test_it_does_not_import_numpy():
    imports = run("--version", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert b"_extsort_program" in imports and b"numpy" not in imports


def test_ctrl_c_ends_it_and_leaves_nothing(tmp_path):
    command = [PROGRAM, "sort", "--record-size", "1", "-", "--parts", "2", "-o", tmp_path / "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.write(bytes(1 << 20))
        while not names(tmp_path) and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert (child.wait(), child.stderr.read()) == (-signal.SIGINT, b"")
    assert names(tmp_path) == []
