"""What the command lines of run.py and cases.py share."""

import argparse
from pathlib import Path

from .tools import HERE


def full_path(text: str) -> Path:
    return Path(text).resolve()


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def _program(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return full_path(text)


def add_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("programs and means").add_argument
    add("--extsort", type=_program, metavar="PROGRAM", help="default: build this checkout's")
    add("--baseline", type=_program, metavar="PROGRAM", help="another build to compare with")
    add("--threads", type=count, default=2, metavar="N", help="default: 2")
    add("--timeout", type=positive, default=600, metavar="SECONDS", help="a run; default: 600")
    add(
        "--work-dir",
        type=full_path,
        default=HERE / "target/work",
        metavar="DIR",
        help="on the disk to measure; keeps the programs, inputs, trials and results",
    )
    add("--build-only", action="store_true", help="prepare the programs, and stop")
