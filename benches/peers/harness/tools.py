"""Builds or finds the programs."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from . import BenchError

HERE = Path(__file__).resolve().parent.parent
REPOSITORY = HERE.parent.parent
PACKAGES = ["duckdb", "matplotlib", "numpy", "polars", "pyarrow"]

Command = Sequence[str | Path]


def output_of(command: Command) -> str:
    """Runs a step that is not timed."""
    try:
        done = subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{' '.join(map(str, command))}: {error}") from error
    return done.stdout


class Tools:
    """Each program is prepared when it is first asked for."""

    def __init__(self, directory: Path, extsort: Path | None) -> None:
        self._directory = directory
        self._extsort = extsort
        (directory / "release").mkdir(parents=True, exist_ok=True)

    @cached_property
    def extsort(self) -> Path:
        if self._extsort:
            return self._extsort
        target = REPOSITORY / "target"
        manifest = ["--manifest-path", str(REPOSITORY / "Cargo.toml"), "--target-dir", str(target)]
        output_of(["cargo", "build", "--release", "-p", "extsort-cli", *manifest])
        return target / "release/extsort"

    @cached_property
    def overlap(self) -> Path:
        """Built together with the program, so that the two share the engine's build."""
        build: Command = ["cargo", "build", "--release", "--message-format", "json"]
        packages = ["-p", "extsort-cli", "-p", "extsort-benches", "--bench", "overlap"]
        messages = output_of([*build, *packages, "--manifest-path", REPOSITORY / "Cargo.toml"])
        programs = (json.loads(line).get("executable") for line in messages.splitlines())
        return next(Path(path) for path in programs if path and "overlap" in Path(path).name)

    def rust(self, name: str) -> Path:
        return self._rust_programs / name

    @cached_property
    def _rust_programs(self) -> Path:
        sources = [HERE / "Cargo.toml", HERE / "Cargo.lock", *sorted(HERE.glob("src/**/*.rs"))]
        command: Command = [*self._cargo_build, "-p", "extsort-peers"]
        self._build("rust", sources, command)
        return self._directory / "release"

    @cached_property
    def jobs(self) -> Path:
        """It holds this checkout's library, so Cargo decides whether it is up to date."""
        output_of([*self._cargo_build, "-p", "extsort-jobs"])
        return self._directory / "release/extsort-jobs"

    @property
    def _cargo_build(self) -> Command:
        return ["cargo", "build", "--release", "--target-dir", self._directory]

    @cached_property
    def stxxl(self) -> Path:
        program = self._directory / "release/stxxl_sort"
        flags = ["-std=c++14", "-O3", "-march=native", "-DNDEBUG", "-fopenmp", "-pthread", "-w"]
        command: Command = ["g++", *flags, "stxxl/sort.cpp", "-o", program, "-lstxxl"]
        try:
            self._build("stxxl", [HERE / "stxxl/sort.cpp"], command)
        except BenchError as error:
            raise BenchError(
                f"{error} Install g++ and libstxxl-dev, or pass --skip stxxl"
            ) from None
        return program

    @cached_property
    def gnu_sort(self) -> Path:
        for name in ("sort", "gnusort"):
            path = shutil.which(name)
            if path and "GNU coreutils" in output_of([path, "--version"]):
                return Path(path)
        raise BenchError("GNU sort is not on PATH; pass --skip gnu-sort,gnu-sort-defaults")

    @cached_property
    def python(self) -> Path:
        """This interpreter if it has the packages, or else a virtual environment."""
        environment = self._directory / "venv"
        pythons = [Path(sys.executable), environment / "bin/python"]
        probe = f"import importlib.util as u; exit(not all(map(u.find_spec, {PACKAGES})))"
        for python in pythons:
            if python.exists() and subprocess.call([python, "-c", probe]) == 0:
                return python
        output_of([sys.executable, "-m", "venv", environment])
        output_of([pythons[1], "-m", "pip", "install", *PACKAGES])
        return pythons[1]

    def module(self, name: str) -> list[str | Path]:
        """The command of one of this package's programs."""
        return [self.python, "-m", f"harness.{name}"]

    def _build(self, name: str, sources: list[Path], command: Command) -> None:
        """Goes by content, so that several checkouts can share one build."""
        digest = hashlib.sha256(b"\0".join(map(os.fsencode, command)))
        for source in sources:
            digest.update(source.read_bytes())
        stamp = self._directory / f"{name}.sha256"
        if not stamp.exists() or stamp.read_text() != digest.hexdigest():
            # Cargo goes by time, and would take an older checkout's sources for built.
            for source in sources:
                source.touch()
            output_of(command)
            stamp.write_text(digest.hexdigest())
