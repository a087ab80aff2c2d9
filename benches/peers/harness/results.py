"""What was measured, and its JSON form."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .contenders import Role


@dataclass
class Run:
    """Times are in seconds."""

    wall: float
    user: float
    system: float
    machine_cpu: float
    peak_rss: int
    # The bytes that the kernel counts as written to storage, whether or not they got there.
    written: int
    load: float
    disk_fullness: float
    validated: bool = False
    error: str | None = None

    @property
    def cpu(self) -> float:
        return self.user + self.system


@dataclass
class Series:
    """One contender's runs of one workload."""

    workload: str
    description: str
    contender: str
    version: str
    role: Role
    switches: list[str]
    command: str = ""
    runs: list[Run] = field(default_factory=list)

    @property
    def error(self) -> str | None:
        return next((run.error for run in self.runs if run.error), None)

    @property
    def measured(self) -> bool:
        return bool(self.runs) and not self.error

    @property
    def wall(self) -> float:
        """The median, but the floor's is that of its fastest run."""
        walls = [run.wall for run in self.runs]
        return min(walls) if self.role == "floor" else statistics.median(walls)

    @property
    def cpu(self) -> float:
        return statistics.median(run.cpu for run in self.runs)

    @property
    def cores_busy(self) -> float:
        return statistics.median(run.cpu / run.wall for run in self.runs)


@dataclass
class Results:
    machine: str
    threads: int
    groups: dict[str, list[Series]] = field(default_factory=dict)
    # For each group, the disk's rate just before it.
    disk_rates: dict[str, str] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self), indent=1) + "\n")
        partial.replace(path)

    @staticmethod
    def load(path: Path) -> "Results":
        data = json.loads(path.read_text())
        results = Results(data["machine"], data["threads"], disk_rates=data["disk_rates"])
        for name, group in data["groups"].items():
            for series in group:
                series["runs"] = [Run(**run) for run in series["runs"]]
            results.groups[name] = [Series(**series) for series in group]
        return results


def against_peers(group: list[Series]) -> bool:
    return len({series.workload for series in group}) == 1
