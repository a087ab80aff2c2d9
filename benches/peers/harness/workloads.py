"""What is sorted, and the targets."""

from dataclasses import dataclass, replace

MB = 10**6
GB = 10**9
# Some peers refuse to start with less.
LEAST_MEMORY = 32 * MB

GENSORT_KEY = ("0:bytes10",)
U64_KEY = ("0:u64le",)


@dataclass(frozen=True)
class Dataset:
    """An input file. A shape is one of `generate`'s, or of GENSORT_SHAPES."""

    shape: str
    records: int
    record_size: int

    @property
    def size(self) -> int:
        return self.records * self.record_size

    @property
    def name(self) -> str:
        return f"{self.shape}-{self.records}x{self.record_size}"


# The shapes that `extsort gen` makes, and their flags.
GENSORT_SHAPES = {"ascii": ["--ascii"], "binary": [], "skewed": ["--skewed"]}


@dataclass(frozen=True)
class Targets:
    """Ratios of medians within one invocation."""

    most_over_floor: float | None = None
    least_lead_over_peers: float | None = None
    least_lead_over_gnu_defaults: float | None = None
    most_cpu_of_peers: float | None = None
    most_cpu_over_baseline: float | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: Dataset
    memory: int
    # Fields of a run-time layout. Without any, the format is gensort.
    fields: tuple[str, ...] = ()
    targets: Targets = Targets()
    fits: bool = False
    cold: bool = False

    def scaled(self, records: float, memory: float) -> "Workload":
        dataset = replace(self.dataset, records=max(1, round(self.dataset.records * records)))
        return replace(self, dataset=dataset, memory=max(LEAST_MEMORY, round(self.memory * memory)))

    def raw_layout(self) -> list[str]:
        keys = [word for field in self.fields or GENSORT_KEY for word in ("-k", field)]
        return ["--record-size", str(self.dataset.record_size), *keys]

    def describe(self) -> str:
        data = self.dataset
        state = "cold" if self.cold else "cached"
        return (
            f"{data.records / 1e6:g}M records of {data.record_size} bytes, "
            f"{self.memory / MB:,.0f} MB budget, input {state}"
        )


@dataclass(frozen=True)
class Group:
    """Workloads whose runs are interleaved.

    One workload is run by every contender. Several are run by extsort alone, and compared with
    the first.
    """

    name: str
    workloads: tuple[Workload, ...]

    @property
    def against_peers(self) -> bool:
        return len(self.workloads) == 1


def _gensort(millions: int) -> Dataset:
    return Dataset("ascii", millions * 10**6, 100)


def _shapes(record_size: int, records: int, memory: int) -> Group:
    def shape(name: str, source: str, fields: tuple[str, ...], most: float | None) -> Workload:
        dataset = Dataset(source, records, record_size)
        targets = Targets(most_cpu_over_baseline=most)
        return Workload(f"{name}-{record_size}", dataset, memory, fields, targets)

    key = U64_KEY if record_size == 8 else ()
    workloads = [
        shape("random", "random" if key else "binary", key, None),
        *(shape(name, name, key, 1.5) for name in ("equal", "sixteen", "zipf")),
        *(shape(name, name, key, 1.0) for name in ("sorted", "reversed")),
        shape("timestamps", "timestamps", ("0:i64le",), 1.5),
    ]
    if record_size == 100:
        workloads += [
            shape("skewed", "skewed", (), 1.5),
            shape("prefix", "prefix", ("0:bytes32",), 1.5),
            shape("fields", "fields", ("0:u32le", "4:u16le", "6:i64le:desc"), 1.5),
            shape("run-time-layout", "binary", GENSORT_KEY, 1.15),
        ]
    return Group(f"shapes-{record_size}", tuple(workloads))


_AGAINST_PEERS = (
    Workload("A", _gensort(10), 5 * GB, (), Targets(1.4, 2, None, 1 / 2), fits=True),
    Workload("B", _gensort(40), 400 * MB, (), Targets(1.15, 1.8, 5, 1 / 3)),
    Workload(
        "C", Dataset("random", 200 * 10**6, 8), 160 * MB, U64_KEY, Targets(1.4, 3, None, 1 / 3)
    ),
    Workload("D", _gensort(80), 400 * MB, (), Targets(1.1, None, None, 1 / 4), cold=True),
)
_SCALE = (
    Workload("scale-1x", _gensort(4), 100 * MB),
    Workload("scale-10x", _gensort(40), 100 * MB, (), Targets(most_cpu_over_baseline=12)),
)
GROUPS = (
    *(Group(workload.name, (workload,)) for workload in _AGAINST_PEERS),
    _shapes(100, 10 * 10**6, 100 * MB),
    _shapes(8, 50 * 10**6, 40 * MB),
    Group("scale", _SCALE),
)
NAMES = sorted(
    {"shapes", *(g.name for g in GROUPS), *(w.name for g in GROUPS for w in g.workloads)}
)


def select(names: list[str], scale: float, memory: int | None) -> list[Group]:
    """The named groups, and the named workloads with their baselines."""
    groups = []
    for group in GROUPS:
        whole = group.name in names or group.name.split("-")[0] in names
        baseline, *others = group.workloads
        others = [workload for workload in others if whole or workload.name in names]
        if others or (whole and group.against_peers):
            workloads = [workload.scaled(scale, scale) for workload in (baseline, *others)]
            resized = (replace(w, memory=memory or w.memory) for w in workloads)
            groups.append(Group(group.name, tuple(resized)))
    return groups
