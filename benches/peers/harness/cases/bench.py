"""Makes inputs, and runs commands on them in turn."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from .. import BenchError, machine
from ..results import Run
from ..timing import time_process
from ..tools import Command, Tools, output_of

# `gen`, `generate` or `synthesise`, and its arguments but for the output.
Recipe = tuple[str | int, ...]


class Named(Protocol):
    @property
    def name(self) -> str: ...


Row = TypeVar("Row", bound=Named)


@dataclass(frozen=True)
class Sort:
    """One use of the program."""

    inputs: tuple[Recipe, ...]
    layout: str
    flags: str
    command: str = "sort"


@dataclass
class Entry:
    """A command, and what it has cost."""

    label: str
    command: Command
    inputs: Sequence[Path]
    # Says what is wrong with the output, if anything.
    fault: Callable[[], str | None]
    runs: list[Run] = field(default_factory=list)
    output_size: int = 0
    # The numbers in the program's report, where there is one.
    report: dict[str, float] = field(default_factory=dict)

    def median(self, of: Callable[[Run], float]) -> float:
        """NaN if it failed, and then so is every ratio with it."""
        return statistics.median(map(of, self.runs)) if self.runs else float("nan")

    @property
    def wall(self) -> float:
        return self.median(lambda run: run.wall)

    @property
    def cpu(self) -> float:
        return self.median(lambda run: run.cpu)

    @property
    def written(self) -> float:
        return self.median(lambda run: run.written)

    @property
    def input_size(self) -> int:
        return sum(path.stat().st_size for path in self.inputs)


@dataclass
class Bench:
    tools: Tools
    work_dir: Path
    baseline: Path | None
    rows: list[str]
    contenders: list[str] | None
    scale: float
    rounds: int
    threads: int
    timeout: float
    failures: list[str] = field(default_factory=list)

    @property
    def output(self) -> Path:
        return self.work_dir / "run/output"

    @property
    def temp_dir(self) -> Path:
        return self.work_dir / "run/temp"

    @property
    def _report(self) -> Path:
        return self.work_dir / "run/report.json"

    def chosen_rows(self, rows: Sequence[Row]) -> list[Row]:
        for start in self.rows:
            if not any(row.name.startswith(start) for row in rows):
                raise BenchError(f"{start} starts none of {', '.join(row.name for row in rows)}")
        return [row for row in rows if row.name.startswith(tuple(self.rows) or "")]

    def chosen_contenders(self, names: Iterable[str]) -> list[str]:
        names = list(dict.fromkeys(names))
        if unknown := set(self.contenders or []) - set(names):
            raise BenchError(f"{min(unknown)} is not one of {', '.join(names)}")
        return [name for name in names if name in (self.contenders or names)]

    def programs(self) -> dict[str, Path]:
        """The chosen builds of extsort."""
        builds = {"ours": self.tools.extsort}
        if self.baseline:
            builds["baseline"] = self.baseline
        return {name: builds[name] for name in self.chosen_contenders(builds)}

    def files(self, recipe: Recipe) -> list[Path]:
        """What a recipe makes. Under its final name that is whole, and so it is kept."""
        program, *arguments = map(str, recipe)
        directory = self.work_dir / "inputs"
        path = directory / "-".join(word.strip("-") for word in (program, *arguments))
        if not path.exists():
            print(f"making {path.name}", file=sys.stderr)
            staging = directory / "staging"
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir(parents=True)
            start: Command = (
                [self.tools.extsort, "gen"] if program == "gen" else [self.tools.rust(program)]
            )
            output_of([*start, *arguments, staging / "input"])
            (staging / "input").rename(path)
        return sorted(path.iterdir()) if path.is_dir() else [path]

    def sort_entry(self, label: str, program: Path, sort: Sort) -> Entry:
        inputs = [path for recipe in sort.inputs for path in self.files(recipe)]
        layout = sort.layout.split()
        flags = sort.flags.split()
        if "--threads" not in flags:
            flags += ["--threads", str(self.threads)]
        places: Command = ["-o", self.output, "-T", self.temp_dir, "--stats", self._report]

        def fault() -> str | None:
            check: Command = [program, "check", *layout, self.output]
            if subprocess.run(check, capture_output=True, check=False).returncode != 0:
                return "the output is not in order"
            shrinks = {"-u", "--sum", "--limit"} & set(flags)
            if not shrinks and entry.output_size != entry.input_size:
                return f"{entry.output_size} bytes came out of {entry.input_size}"
            return None

        command: Command = [program, sort.command, *inputs, *places, *layout, *flags]
        entry = Entry(label, command, inputs, fault)
        return entry

    def interleave(self, entries: list[Entry]) -> None:
        """Each round starts with another entry. One that fails loses its runs, and leaves."""
        for index in range(self.rounds):
            shift = index % max(1, len(entries))
            for entry in entries[shift:] + entries[:shift]:
                if len(entry.runs) == index:
                    self.once(entry)

    def once(self, entry: Entry) -> None:
        shutil.rmtree(self.output.parent, ignore_errors=True)
        self.temp_dir.mkdir(parents=True)
        try:
            for path in entry.inputs:
                machine.cache(path)
            os.sync()
            run = time_process(entry.command, self.output, self.timeout)
            if not run.error and not entry.runs:
                entry.output_size = self.output.stat().st_size
                if self._report.exists():
                    entry.report = json.loads(self._report.read_text())
                run.error = entry.fault()
        finally:
            shutil.rmtree(self.output.parent)
        outcome = run.error or f"{run.wall:.2f} s, CPU {run.cpu:.2f} s"
        print(f"{entry.label}: {outcome}", file=sys.stderr)
        entry.runs.append(run)
        if run.error:
            self.failures.append(f"{entry.label} failed: {run.error}")
            entry.runs.clear()
