"""Runs the contenders of a group in turn."""

import itertools
import json
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext

from . import BenchError, machine
from .contenders import Contender, Form, Job
from .inputs import Inputs
from .options import Options
from .results import Run, Series
from .timing import time_process
from .tools import Tools
from .workloads import MB, Dataset, Group, Workload

Entry = tuple[Workload, Contender]


def entries(group: Group, contenders: list[Contender]) -> list[Entry]:
    return [
        (workload, contender)
        for workload in group.workloads
        for contender in contenders
        if contender.takes(workload)
        and (group.against_peers or contender.role in ("ours", "baseline"))
    ]


class Runner:
    def __init__(self, options: Options, tools: Tools, inputs: Inputs) -> None:
        self._options = options
        self._tools = tools
        self._inputs = inputs
        self._trials_path = options.work_dir / "trials.json"
        self._trials: dict[str, list[str]] = {}
        if self._trials_path.exists():
            self._trials = json.loads(self._trials_path.read_text())

    def needs(self, group: list[Entry]) -> set[tuple[Dataset, Form]]:
        """The input files, each with its form."""
        trials = [
            (self._small(w), c) for w, c in group if self._needs_trial(w, c) and c.role != "floor"
        ]
        raw: Form = "raw"
        return {(w.dataset, form) for w, c in group + trials for form in (raw, c.form)}

    def run(self, group: list[Entry], rows: list[Series], save: Callable[[], None]) -> None:
        """Fills `rows`, and calls `save` after every run."""
        options = self._options
        print(f"{group[0][0].name}: preparing the inputs", file=sys.stderr)
        paths = [self._inputs.get(*need) for need in self.needs(group)]
        holder = None
        if group[0][0].cold:
            for path in paths:
                machine.evict(path)
            holder = machine.ballast(self._tools.rust("ballast"), options.leave_free)
        with holder or nullcontext() as ballast:
            for _ in range(options.warm_ups):
                self._once(*group[0], [], "warm-up")
            for workload, contender in group:
                who = (contender.name, contender.version(), contender.role)
                series = Series(workload.name, workload.describe(), *who, switches=[])
                self._settle(workload, contender, series)
                rows.append(series)

            turns = list(zip(group, rows, strict=True))
            for index in range(options.rounds):
                shift = index * max(1, len(turns) // options.rounds) % len(turns)
                for (workload, contender), series in turns[shift:] + turns[:shift]:
                    if self._is_done(series, index):
                        continue
                    validate = options.validate == "all" or index == 0
                    run, series.command = self._once(
                        workload, contender, series.switches, f"round {index + 1}", validate
                    )
                    if ballast and ballast.poll() is not None:
                        raise BenchError(f"memory ran out under {contender.name}: ballast lost")
                    series.runs.append(run)
                    save()

    def _is_done(self, series: Series, rounds: int) -> bool:
        if series.error:
            return True
        if series.role not in ("peer", "unbudgeted") or rounds == 0:
            return False
        return rounds >= self._options.peer_rounds or series.wall >= self._options.slow

    def _small(self, workload: Workload) -> Workload:
        """A trial's workload. One that spills keeps its budget, and so its runs' size."""
        scale = self._options.trial_scale
        return workload.scaled(scale, scale if workload.fits else 1)

    def _trial_key(self, workload: Workload, contender: Contender) -> str:
        return f"{contender.name}, {self._options.threads} threads, {workload.describe()}"

    def _needs_trial(self, workload: Workload, contender: Contender) -> bool:
        known = self._trial_key(workload, contender) in self._trials and not self._options.retrial
        return bool(contender.switches(workload)) and not known

    def _settle(self, workload: Workload, contender: Contender, series: Series) -> None:
        """Sets the switches of `series`, by a trial unless one is remembered."""
        key = self._trial_key(workload, contender)
        if self._needs_trial(workload, contender):
            if contender.role == "floor":
                best = self._race(workload, contender, series)
            else:
                best = self._flip_each(workload, contender)
            if best is not None:
                self._trials[key] = sorted(best)
                self._trials_path.write_text(json.dumps(self._trials, indent=1) + "\n")
        series.switches = self._trials.get(key, [])

    def _race(self, workload: Workload, contender: Contender, series: Series) -> set[str] | None:
        """Runs every combination of switches at full size, and keeps the fastest run in `series`.

        A run is stopped once it is slower than the best so far, which bounds the time of a race.
        """
        switches = contender.switches(workload)
        best = None
        for values in itertools.product(*((guess, not guess) for guess in switches.values())):
            flags = set(itertools.compress(switches, values))
            least = series.wall if series.runs else None
            run, _ = self._once(workload, contender, sorted(flags), "race", timeout=least)
            if not run.error and (least is None or run.wall < least):
                best = flags
                series.runs = [run]
        return best

    def _flip_each(self, workload: Workload, contender: Contender) -> set[str] | None:
        """Flips each switch in turn on a smaller input, and keeps the flips that gain time."""

        def wall(flags: set[str]) -> float:
            run, _ = self._once(self._small(workload), contender, sorted(flags), "trial")
            return float("inf") if run.error else run.wall

        switches = contender.switches(workload)
        best = {flag for flag, on in switches.items() if on}
        least = wall(best)
        for flag in switches:
            if (seconds := wall(best ^ {flag})) < least:
                best ^= {flag}
                least = seconds
        return best if least < float("inf") else None

    def _once(
        self,
        workload: Workload,
        contender: Contender,
        switches: list[str],
        label: str,
        validate: bool = False,
        timeout: float | None = None,
    ) -> tuple[Run, str]:
        """Returns the measurement and the command."""
        options = self._options
        directory = options.work_dir / "run"
        source = self._inputs.get(workload.dataset, contender.form)
        output, temp_dir = directory / "output", directory / "temp"
        job = Job(workload, source, output, temp_dir, options.threads)
        command = [*contender.program(), *contender.arguments(job), *switches]
        shutil.rmtree(directory, ignore_errors=True)
        temp_dir.mkdir(parents=True)
        try:
            # The first read may come from the disk, and belongs before the pause.
            prepare = machine.evict if workload.cold else machine.cache
            prepare(source)
            os.sync()
            time.sleep(options.pause)
            prepare(source)
            run = time_process(command, output, timeout or options.timeout)
            if validate and not run.error:
                ordered = contender.role != "floor"
                run.error = self._inputs.fault(workload, output, contender.form, ordered)
                run.validated = not run.error
        finally:
            shutil.rmtree(directory)
            if workload.cold:
                machine.evict(source)
        outcome = f"{run.wall:.2f} s, CPU {run.cpu:.2f} s, RSS {run.peak_rss / MB:.0f} MB"
        who = " ".join([contender.name, *switches])
        print(f"{workload.name} {label}: {who}: {run.error or outcome}", file=sys.stderr)
        # Results get published, so they name no local directory.
        words = (os.path.basename(word) if os.path.isabs(word) else str(word) for word in command)
        return run, shlex.join(words)
