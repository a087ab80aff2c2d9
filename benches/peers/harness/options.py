"""The command line."""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

from . import workloads
from .contenders import KINDS
from .tools import HERE


@dataclass(frozen=True)
class Options:
    workloads: list[str]
    contenders: list[str]
    skip: list[str]
    variant: list[tuple[str, str]]
    extsort: Path | None
    threads: int
    scale: float
    memory: int | None
    leave_free: int
    rounds: int
    peer_rounds: int
    warm_ups: int
    pause: float
    timeout: float
    validate: str
    trial_scale: float
    retrial: bool
    work_dir: Path
    keep_inputs: bool
    out: Path
    build_only: bool
    report: list[Path]


def _path(text: str) -> Path:
    return Path(text).resolve()


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def _count(text: str) -> int:
    _positive(text)
    return int(text)


def _contenders(text: str) -> list[str]:
    names = text.split(",")
    if unknown := set(names) - KINDS.keys():
        raise argparse.ArgumentTypeError(f"{min(unknown)} is not one of {', '.join(KINDS)}")
    return names


def _variant(text: str) -> tuple[str, str]:
    name, equals, flags = text.partition("=")
    if not (name and equals) or name in KINDS:
        raise argparse.ArgumentTypeError("expected a new name, '=', and flags or a program")
    return name, flags


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Compares extsort with other sorters and with copying.",
        epilog=f"Workloads: {', '.join(workloads.NAMES)}. Contenders: {', '.join(KINDS)}.",
    )
    add = parser.add_argument_group("what to run").add_argument
    add("workloads", nargs="*", default=list("ABCD"), metavar="WORKLOAD", help="default: A B C D")
    add("--contenders", type=_contenders, default=list(KINDS), metavar="A,B", help="default: all")
    add("--skip", type=_contenders, default=[], metavar="A,B", help="contenders to leave out")
    add(
        "--variant",
        type=_variant,
        action="append",
        default=[],
        metavar="'NAME=[PROGRAM] FLAGS'",
        help="also run extsort, or another build of it, with these flags",
    )
    add("--extsort", type=_path, metavar="PROGRAM", help="default: build this checkout's")
    add("--threads", type=_count, default=2, metavar="N", help="default: 2")
    add("--scale", type=_positive, default=1, metavar="X", help="multiplies records and budgets")
    add("--memory", type=_count, metavar="MB", help="replaces every budget")
    add("--leave-free", type=_positive, default=3, metavar="GiB", help="in D; default: 3")

    add = parser.add_argument_group("how long it takes").add_argument
    add("--rounds", type=_count, default=3, metavar="N", help="default: 3")
    add("--peer-rounds", type=_count, metavar="N", help="fewer rounds for the peers")
    add("--warm-ups", type=int, default=1, metavar="N", help="discarded first runs; default: 1")
    add("--pause", type=float, default=1, metavar="SECONDS", help="before each run; default: 1")
    add("--timeout", type=_positive, default=600, metavar="SECONDS", help="a run; default: 600")
    add("--validate", choices=["all", "first"], default="all", help="which rounds; default: all")
    add("--trial-scale", type=_positive, default=0.2, metavar="X", help="default: 0.2")
    add("--retrial", action="store_true", help="repeat the trials that are remembered")

    add = parser.add_argument_group("files").add_argument
    add(
        "--work-dir",
        type=_path,
        default=HERE / "target/work",
        metavar="DIR",
        help="on the disk to measure; holds the programs, inputs, trials and results",
    )
    add("--keep-inputs", action="store_true", help="for the next invocation")
    add("--out", type=_path, metavar="STEM", help="of the .json, .md and .svg files")
    add("--build-only", action="store_true", help="prepare the programs, and stop")
    add(
        "--report",
        type=_path,
        nargs="+",
        default=[],
        metavar="JSON",
        help="run nothing, and report these results; a workload comes from the last file that has it",
    )
    return parser


def parse() -> Options:
    parser = _parser()
    given = parser.parse_args()
    if unknown := set(given.workloads) - set(workloads.NAMES):
        parser.error(f"{min(unknown)} is not one of {', '.join(workloads.NAMES)}")
    if given.pause < 0:
        parser.error("--pause is below 0")
    given.memory = given.memory and given.memory * workloads.MB
    given.leave_free = round(given.leave_free * 2**30)
    given.peer_rounds = given.peer_rounds or given.rounds
    given.out = given.out or given.work_dir / "results" / time.strftime("%Y%m%d-%H%M%S")
    return Options(**vars(given))
