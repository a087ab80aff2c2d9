"""The command line."""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

from . import workloads
from .arguments import add_shared, count, full_path, positive
from .contenders import BACKENDS, KINDS


@dataclass(frozen=True)
class Options:
    workloads: list[str]
    contenders: list[str]
    skip: list[str]
    variant: list[tuple[str, str]]
    extsort: Path | None
    baseline: Path | None
    threads: int
    scale: float
    memory: int | None
    leave_free: int
    rounds: int
    peer_rounds: int
    slow: float
    warm_ups: int
    pause: float
    timeout: float
    validate: str
    trial_scale: float
    retrial: bool
    work_dir: Path
    drop_inputs: bool
    chart: bool
    out: Path
    build_only: bool
    report: list[Path]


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
    add_shared(parser)
    add = parser.add_argument_group("what to run").add_argument
    add("workloads", nargs="*", default=list("ABCDEF"), metavar="WORKLOAD", help="default: A to F")
    add(
        "--contenders",
        type=_contenders,
        default=[name for name in KINDS if name not in BACKENDS],
        metavar="A,B",
        help="default: all but the backends",
    )
    add("--skip", type=_contenders, default=[], metavar="A,B", help="contenders to leave out")
    add(
        "--variant",
        type=_variant,
        action="append",
        default=[],
        metavar="'NAME=[PROGRAM] FLAGS'",
        help="also run extsort, or another build of it, with these flags",
    )
    add("--scale", type=positive, default=1, metavar="X", help="multiplies records and budgets")
    add("--memory", type=count, metavar="MB", help="replaces every budget")
    add("--leave-free", type=positive, default=3, metavar="GiB", help="in D; default: 3")

    add = parser.add_argument_group("how long it takes").add_argument
    add("--rounds", type=count, default=3, metavar="N", help="default: 3")
    add("--peer-rounds", type=count, metavar="N", help="fewer rounds for the peers")
    add(
        "--slow",
        type=positive,
        default=60,
        metavar="SECONDS",
        help="a peer that takes this long runs once; default: 60",
    )
    add("--warm-ups", type=int, default=1, metavar="N", help="discarded first runs; default: 1")
    add("--pause", type=float, default=1, metavar="SECONDS", help="before each run; default: 1")
    add("--validate", choices=["all", "first"], default="all", help="which rounds; default: all")
    add(
        "--trial-scale",
        type=positive,
        default=0.2,
        metavar="X",
        help="of the peers' trials; default: 0.2",
    )
    add("--retrial", action="store_true", help="repeat the trials that are remembered")

    add = parser.add_argument_group("files").add_argument
    add("--drop-inputs", action="store_true", help="delete new inputs after their workload")
    add("--no-chart", dest="chart", action="store_false", help="draw no .svg file")
    add("--out", type=full_path, metavar="STEM", help="of the .json, .md and .svg files")
    add(
        "--report",
        type=full_path,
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
