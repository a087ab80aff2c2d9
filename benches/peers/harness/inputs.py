"""Makes the input files, and checks outputs against them."""

import json
import shutil
import subprocess
from pathlib import Path

from . import BenchError, machine
from .contenders import Form
from .tools import HERE, Command, Tools, output_of
from .workloads import GB, GENSORT_SHAPES, Dataset, Workload

# Scratch and output together, over the input's size, with room for DuckDB's wider rows.
WORKING_SPACE = 2.6


class Inputs:
    """A file under its final name is whole, so it can be kept between invocations."""

    def __init__(self, directory: Path, tools: Tools, keep: bool) -> None:
        self._directory = directory
        self._tools = tools
        self._keep = keep
        self._used: set[Path] = set()
        self._made: set[Path] = {directory / "partial"}
        directory.mkdir(exist_ok=True)

    def check_space(self, needs: list[set[tuple[Dataset, Form]]]) -> None:
        """`needs` has each group's datasets, each with its form."""
        free = shutil.disk_usage(self._directory).free
        kept: set[tuple[Dataset, Form]] = set()
        for need in needs:
            missing = {file for file in need | kept if not self._path(*file).exists()}
            largest = max(dataset.size for dataset, _ in need)
            size = sum(dataset.size for dataset, _ in missing) + WORKING_SPACE * largest
            if size > free:
                raise BenchError(
                    f"{self._directory}: {size / GB:.1f} GB needed and {free / GB:.1f} GB free; "
                    "pass --drop-inputs, another --work-dir or a smaller --scale"
                )
            kept = missing if self._keep else set()

    def get(self, dataset: Dataset, form: Form) -> Path:
        path = self._path(dataset, form)
        if not path.exists():
            partial = self._directory / "partial"
            partial.unlink(missing_ok=True)
            output_of(self._maker(dataset, form, partial))
            if form == "raw":
                self._write_summary(dataset, partial, path.with_suffix(".json"))
            partial.rename(path)
            self._made.add(path)
        self._used.add(path)
        return path

    def release(self) -> None:
        """Frees the page cache, and deletes what was made here unless it is to be kept."""
        for path in self._made:
            if not self._keep or path.name == "partial":
                path.unlink(missing_ok=True)
                if path.suffix == ".raw":
                    path.with_suffix(".json").unlink(missing_ok=True)
        for path in filter(Path.exists, self._used):
            machine.evict(path)
        self._used.clear()

    def fault(self, workload: Workload, output: Path, form: Form, ordered: bool) -> str | None:
        """What is wrong with an output, if anything."""
        dataset = workload.dataset
        validate: Command = [self._tools.rust("validate"), *workload.raw_layout()]
        if form != "raw":
            to_raw = [*self._convert, "to-raw", form, output, str(dataset.record_size)]
            with subprocess.Popen(to_raw, cwd=HERE, stdout=subprocess.PIPE) as raw:
                done = subprocess.run(validate, stdin=raw.stdout, capture_output=True, check=False)
        else:
            done = subprocess.run([*validate, output], capture_output=True, check=False)
        if done.returncode != 0:
            return f"invalid output: {done.stderr.decode().strip()}"
        found = json.loads(done.stdout)
        expected = json.loads(self._path(dataset, "raw").with_suffix(".json").read_text())
        if found["records"] != dataset.records:
            return f"invalid output: {found['records']} records of {dataset.records}"
        if found["checksum"] != expected["checksum"]:
            return "invalid output: its checksum is not the input's"
        if ordered and found["unordered"]:
            return f"invalid output: {found['unordered']} records out of order"
        return None

    @property
    def _convert(self) -> Command:
        return self._tools.module("columnar.convert")

    def _path(self, dataset: Dataset, form: Form) -> Path:
        return self._directory / f"{dataset.name}.{form}"

    def _maker(self, dataset: Dataset, form: Form, path: Path) -> Command:
        records, size = str(dataset.records), str(dataset.record_size)
        if form != "raw":
            return [*self._convert, "from-raw", form, self.get(dataset, "raw"), path, size]
        if dataset.shape in GENSORT_SHAPES:
            return [self._tools.extsort, "gen", records, path, *GENSORT_SHAPES[dataset.shape]]
        if dataset.shape == "ticks":
            return [self._tools.rust("synthesise"), "ticks", records, path]
        return [self._tools.rust("generate"), dataset.shape, records, size, path]

    def _write_summary(self, dataset: Dataset, file: Path, summary: Path) -> None:
        layout = ["--record-size", str(dataset.record_size)]
        summary.write_text(output_of([self._tools.rust("validate"), *layout, file]))
