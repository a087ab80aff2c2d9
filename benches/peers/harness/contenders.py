"""Who sorts, and with what settings."""

import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import BenchError
from .tools import HERE, Command, Tools, output_of
from .workloads import MB, Workload

Role = Literal["ours", "baseline", "floor", "peer", "unbudgeted"]
# How a contender's input and output are stored.
Form = Literal["raw", "parquet", "ipc"]


@dataclass(frozen=True)
class Job:
    """One sort to be done."""

    workload: Workload
    input: Path
    output: Path
    temp_dir: Path
    threads: int


class Contender:
    role: Role = "peer"
    form: Form = "raw"

    def __init__(self, name: str, tools: Tools) -> None:
        self.name = name
        self.tools = tools

    def program(self) -> Command:
        """The start of the command. Asking for it builds the program."""
        raise NotImplementedError

    def arguments(self, job: Job) -> Command:
        raise NotImplementedError

    def version(self) -> str:
        return ""

    def takes(self, workload: Workload) -> bool:
        return True

    def switches(self, workload: Workload) -> dict[str, bool]:
        """Flags for a trial to settle, each with its first guess."""
        return {}


class Ours(Contender):
    role: Role = "ours"

    def __init__(self, name: str, tools: Tools, variant: str = "") -> None:
        """`variant` is flags, after the path of another build if there is one."""
        super().__init__(name, tools)
        self.flags = shlex.split(variant)
        self.binary = None
        if self.flags and not self.flags[0].startswith("-"):
            self.binary = Path(self.flags.pop(0)).resolve()
            if not self.binary.is_file():
                raise BenchError(f"--variant {name}: {self.binary} does not exist")

    def program(self) -> Command:
        return [self.binary or self.tools.extsort, "sort"]

    def arguments(self, job: Job) -> Command:
        workload = job.workload
        layout = workload.raw_layout() if workload.fields else ["--format", "gensort"]
        means = {
            ("-S", "--memory"): f"{workload.memory / MB:g}MB",
            ("--threads", "--parallel"): str(job.threads),
            ("-T", "--temp-dir"): str(job.temp_dir),
        }
        given = {flag.partition("=")[0] for flag in self.flags}
        kept = [
            x
            for names, value in means.items()
            if given.isdisjoint(names)
            for x in (names[0], value)
        ]
        return [job.input, "-o", job.output, *layout, *kept, *self.flags]


class Backend(Ours):
    """extsort on the backend of this name."""

    def __init__(self, name: str, tools: Tools) -> None:
        super().__init__(name, tools, f"--backend {name}")


class Baseline(Ours):
    """Another build, which the ratios compare with."""

    role = "baseline"

    def __init__(self, tools: Tools, program: Path) -> None:
        super().__init__("baseline", tools)
        self.binary = program


class Floor(Contender):
    role = "floor"

    def program(self) -> Command:
        return [self.tools.rust("floor")]

    def arguments(self, job: Job) -> Command:
        scratch = [] if job.workload.fits else ["--temp-dir", str(job.temp_dir)]
        return [job.input, job.output, *scratch]

    def switches(self, workload: Workload) -> dict[str, bool]:
        scratch = {} if workload.fits else {"--direct-scratch": True}
        return {"--direct-output": True, **scratch, "--direct-input": workload.cold}


class GnuSortDefaults(Contender):
    """Compares whole lines: the key comes first, and that is faster than `-k`."""

    role: Role = "unbudgeted"

    def program(self) -> Command:
        return [self.tools.gnu_sort]

    def version(self) -> str:
        return output_of([self.tools.gnu_sort, "--version"]).splitlines()[0].split()[-1]

    def arguments(self, job: Job) -> Command:
        return [job.input, "-o", job.output, "-T", job.temp_dir]

    def takes(self, workload: Workload) -> bool:
        # Without a budget it would take all the memory that the ballast leaves.
        budgeted = self.role == "peer"
        return workload.dataset.shape == "ascii" and (budgeted or not workload.cold)


class GnuSort(GnuSortDefaults):
    role = "peer"

    def arguments(self, job: Job) -> Command:
        means = [f"-S{job.workload.memory}b", f"--parallel={job.threads}", "--batch-size=512"]
        return [*super().arguments(job), *means]


def _means(job: Job) -> dict[str, str]:
    return {
        "--record-size": str(job.workload.dataset.record_size),
        "--memory": str(job.workload.memory),
        "--threads": str(job.threads),
        "--temp-dir": str(job.temp_dir),
    }


class Stxxl(Contender):
    def program(self) -> Command:
        return [self.tools.stxxl]

    def version(self) -> str:
        return output_of([self.tools.stxxl, "--version"]).strip()

    def arguments(self, job: Job) -> Command:
        return [job.input, job.output, *_means(job).values(), *["--direct"] * job.workload.cold]

    def switches(self, workload: Workload) -> dict[str, bool]:
        if workload.fits:
            return {"--quicksort": False}
        direct = {} if workload.cold else {"--direct": True}
        return {**direct, "--quicksort": False, "--native-merge": False}


class Columnar(Contender):
    """A Python package, which has the contender's name."""

    def program(self) -> Command:
        return self.tools.module(f"columnar.{self.name}_sort")

    def version(self) -> str:
        script = f"import {self.name}; print({self.name}.__version__)"
        return output_of([self.tools.python, "-c", script]).strip()

    def arguments(self, job: Job) -> Command:
        return [job.input, job.output, *_means(job).values()]


class DuckDb(Columnar):
    form = "parquet"
    # It runs out of memory in less.
    LEAST_MEMORY = 256 * MB

    def arguments(self, job: Job) -> Command:
        memory = str(max(job.workload.memory, self.LEAST_MEMORY))
        return [job.input, job.output, *(_means(job) | {"--memory": memory}).values()]


class Polars(Columnar):
    form = "ipc"


class Crate(Contender):
    def program(self) -> Command:
        return [self.tools.rust("crate_sort"), self.name.removeprefix("crate-")]

    def version(self) -> str:
        packages = tomllib.loads((HERE / "Cargo.lock").read_text())["package"]
        return next(str(p["version"]) for p in packages if f"crate-{p['name']}" == self.name)

    def arguments(self, job: Job) -> Command:
        return [job.input, job.output, *(word for pair in _means(job).items() for word in pair)]

    def switches(self, workload: Workload) -> dict[str, bool]:
        if workload.fits:
            return {"--short-runs": False}
        return {"--heap": False} if self.name == "crate-extsort" else {}


BACKENDS = ("bypass", "pread", "glommio")
KINDS: dict[str, type[Contender]] = {
    "ours": Ours,
    **dict.fromkeys(BACKENDS, Backend),
    "floor": Floor,
    "gnu-sort": GnuSort,
    "gnu-sort-defaults": GnuSortDefaults,
    "stxxl": Stxxl,
    "duckdb": DuckDb,
    "polars": Polars,
    "crate-extsort": Crate,
    "crate-ext-sort": Crate,
    "crate-extsort-iter": Crate,
}
