"""What every function tells its caller on the way: progress and warnings."""

import itertools
import threading

import pytest

import extsort
from samples import KEY, names, saved, trades

RECORDS = trades(300_000)

CALLS = {
    "sort_file": lambda src, **options: extsort.sort_file(src, src.parent / "out", **options),
    "argsort_file": lambda src, **options: extsort.argsort_file(src, src.parent / "out", **options),
    "sort_array": lambda src, **options: extsort.sort_array(RECORDS, **options),
    "batches of a path": lambda src, **options: list(extsort.sort_batches(src, **options)),
    "batches": lambda src, **options: list(extsort.sort_batches([RECORDS], **options)),
}


@pytest.fixture
def source(tmp_path):
    return saved(tmp_path / "in.npy", RECORDS)


@pytest.mark.parametrize("name", CALLS)
def test_each_phase_runs_to_its_end_on_the_caller_s_thread(source, name):
    seen = []
    threads = set()

    def progress(now):
        seen.append(now)
        threads.add(threading.current_thread())

    CALLS[name](source, key=KEY, memory="4M", progress=progress)
    phases = {phase: list(of) for phase, of in itertools.groupby(seen, lambda now: now.phase)}
    assert list(phases) == ["split", "output"]
    assert phases["split"][-1].done == RECORDS.nbytes
    assert phases["split"][-1].total == (None if name == "batches" else RECORDS.nbytes)
    assert phases["output"][-1].done == phases["output"][-1].total
    assert threads == {threading.current_thread()}


def test_a_check_has_progress(source):
    seen = []
    extsort.check_file(source, progress=seen.append)
    assert seen[-1] == extsort.Progress(phase="check", done=RECORDS.nbytes, total=RECORDS.nbytes)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("phase", ["split", "output"])
def test_an_exception_in_the_callback_cancels(tmp_path, source, name, phase):
    def progress(now):
        if now.phase == phase:
            raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        CALLS[name](source, progress=progress)
    assert names(tmp_path) == ["in.npy"]


@pytest.mark.parametrize("name", CALLS)
def test_warnings_point_at_the_caller(tmp_path, source, name):
    with pytest.warns(extsort.SortWarning, match="no such temp directory") as caught:
        CALLS[name](source, temp_dir=tmp_path / "absent")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "call",
    [
        lambda src: extsort.merge_files(src, src.parent / "out", format="text"),
        lambda src: extsort.check_file(src, format="text"),
    ],
)
def test_a_merge_and_a_check_warn_too(tmp_path, call):
    (tmp_path / "text").write_text("aabbcc")
    with pytest.warns(extsort.SortWarning, match="no line end") as caught:
        report = call(tmp_path / "text")
    assert [str(warning.message) for warning in caught] == report.warnings
    assert [warning.filename for warning in caught] == [__file__]


def test_closing_early_still_warns(tmp_path):
    batches = extsort.sort_batches([RECORDS], temp_dir=tmp_path / "absent")
    next(batches)
    with pytest.warns(extsort.SortWarning, match="no such temp directory"):
        batches.close()
