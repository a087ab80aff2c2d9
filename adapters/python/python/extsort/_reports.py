"""What a sort or a check tells its caller. The names are those of the Rust library."""

import warnings
from dataclasses import dataclass, field


class SortWarning(UserWarning):
    """What you should know although a sort succeeds, such as that its scratch went to RAM."""


def warn(messages: list[str]) -> None:
    """Gives warnings that point at whoever called the function that calls this one."""
    for message in messages:
        warnings.warn(message, SortWarning, stacklevel=3)


# Callers may construct the classes below, so a new field needs a default.


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a phase of a sort has come."""

    phase: str
    """One of "split" (reading), "merge" (each pass, if any is needed), "output" and "check"."""
    done: int
    """The bytes of records that the phase has taken in."""
    total: int | None
    """The bytes that it will take in, if that is known. A limit may end it sooner."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """What a sort or a merge did. Sizes are in bytes, and times in seconds."""

    records: int
    """The records that went in."""
    records_out: int
    """The records that came out: fewer after `unique`, `sum` or `limit`."""
    record_size: int
    """0 for lines, which vary in length."""
    runs: int
    """The sorted runs that were written, or the inputs of a merge. 0 if none was needed."""
    passes: int
    """The most merges that any record went through."""
    split_time: float
    """Reading the input and sorting it into runs."""
    merge_time: float
    """Merging runs into fewer runs."""
    output_time: float
    """The last merge or the gather, with writing and syncing the output."""
    io_wait: float
    """Waiting for the backend."""
    serial_time: float = 0.0
    """The processor time of the work that one thread does for all."""
    bytes_read: int
    bytes_written: int
    scratch_bytes: int = 0
    """The records that were written to scratch, before compression."""
    scratch_bytes_stored: int = 0
    """What those records took in scratch."""
    ranges: int
    """The ranges, one a thread, that the last merge was cut into."""
    smallest_range: int
    largest_range: int
    memory: int
    """The budget."""
    threads: int
    backend: str
    """The backend that ran."""
    fallbacks: list[str]
    """Why the backend, or a file of it, did not run as preferred."""
    warnings: list[str] = field(default_factory=list)
    """What you should know although the sort succeeded."""

    @property
    def total_time(self) -> float:
        """The time of all phases together."""
        return self.split_time + self.merge_time + self.output_time


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """What a check of order found. It is true if the records are sorted."""

    records: int
    duplicates: int
    """The records whose key equals that of their predecessor."""
    unordered: int
    """The records that belong before their predecessor."""
    first_unordered: int | None
    """The index of the first such record, counted from 0 through all inputs."""
    checksum: int
    """The sum of the records' CRC-32s. A sort does not change it."""
    warnings: list[str] = field(default_factory=list)
    """What you should know about how the inputs were read."""

    @property
    def is_sorted(self) -> bool:
        """Whether all records are in order."""
        return self.unordered == 0

    def __bool__(self) -> bool:
        return self.is_sorted
