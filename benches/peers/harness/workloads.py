"""What is sorted."""

from dataclasses import dataclass, replace

MB = 10**6
GB = 10**9
# Some peers refuse to start with less.
LEAST_MEMORY = 32 * MB

GENSORT_KEY = ("0:bytes10",)
U64_KEY = ("0:u64le",)
TICK_KEY = ("0:bytes8", "8:i64le")


@dataclass(frozen=True)
class Dataset:
    """An input file. A shape is `ticks`, one of `generate`'s, or of GENSORT_SHAPES."""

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
class Workload:
    name: str
    dataset: Dataset
    memory: int
    # Fields of a run-time layout. Without any, the format is gensort.
    fields: tuple[str, ...] = ()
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
    def shape(name: str, source: str, fields: tuple[str, ...]) -> Workload:
        dataset = Dataset(source, records, record_size)
        return Workload(f"{name}-{record_size}", dataset, memory, fields)

    key = U64_KEY if record_size == 8 else ()
    workloads = [
        shape("random", "random" if key else "binary", key),
        *(shape(name, name, key) for name in ("equal", "sixteen", "zipf", "sorted", "reversed")),
        shape("timestamps", "timestamps", ("0:i64le",)),
    ]
    if record_size == 100:
        workloads += [
            shape("skewed", "skewed", ()),
            shape("prefix", "prefix", ("0:bytes32",)),
            shape("fields", "fields", ("0:u32le", "4:u16le", "6:i64le:desc")),
            shape("run-time-layout", "binary", GENSORT_KEY),
        ]
    return Group(f"shapes-{record_size}", tuple(workloads))


_AGAINST_PEERS = (
    Workload("A", _gensort(10), 5 * GB, fits=True),
    Workload("B", _gensort(40), 400 * MB),
    Workload("C", Dataset("random", 200 * 10**6, 8), 160 * MB, U64_KEY),
    Workload("D", _gensort(80), 400 * MB, cold=True),
    Workload("E", Dataset("binary", 40 * 10**6, 100), 400 * MB),
    Workload("F", Dataset("ticks", 62_500_000, 32), 200 * MB, TICK_KEY),
)
GROUPS = (
    *(Group(workload.name, (workload,)) for workload in _AGAINST_PEERS),
    _shapes(100, 10 * 10**6, 100 * MB),
    _shapes(8, 50 * 10**6, 40 * MB),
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
