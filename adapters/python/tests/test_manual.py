"""The recipes in docs/python.md run, and give what they say."""

import re
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from samples import same, trades

MANUAL = (Path(__file__).parents[3] / "docs/python.md").read_text()
TRADES = trades(120_000)
SYMBOLS = np.array(["MSFT", "", "\N{GREEK SMALL LETTER PI}", "A"])[TRADES["serial"] % 4]
POINTS = np.random.default_rng(0).integers(0, 9, (1000, 3))


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(heading):
    """Runs the code under a heading, with the imports that the first example makes."""
    section = MANUAL.split(f"# {heading}\n")[1].split("\n## ")[0]
    code = "".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL))
    exec(f"import extsort, numpy as np\n{code}", {})  # noqa: S102


def test_the_first_example_and_the_progress_bar(capsys):
    np.save("trades.npy", TRADES)
    run("Python and Ray")
    run("Progress")
    assert "output: 100%" in capsys.readouterr().err


def test_hdf5():
    with h5py.File("trades.h5", "w") as file:
        file["trades"] = TRADES
    run("Batches")
    with h5py.File("sorted.h5") as file:
        assert same(file["trades"][:], TRADES[np.lexsort([TRADES["time"], TRADES["symbol"]])])


def test_tables():
    columns = {"symbol": SYMBOLS, "time": TRADES["time"], "price": TRADES["price"].astype(float)}
    table = pa.table(columns)
    pq.write_table(table, "trades.parquet")
    run("Tables")
    assert pq.read_table("sorted.parquet") == table.take(np.lexsort([TRADES["time"], SYMBOLS]))
    assert pq.read_table("by-time.parquet") == table.sort_by("time")


def test_memmaps():
    np.save("points.npy", POINTS)
    run("Arrays")
    assert same(np.load("by-z.npy"), POINTS[np.lexsort(POINTS.T[[0, 2]])])


def test_columns():
    np.save("time.npy", TRADES["time"])
    np.save("price.npy", TRADES["price"])
    run("Columns in separate files")
    expected = TRADES["price"][np.argsort(TRADES["time"], kind="stable")]
    assert same(np.load("price-by-time.npy"), expected)


def test_keywords():
    np.array([1, 9, 2, 8], "<u4").tofile("edges.bin")
    np.save("sales.npy", np.array([(1, 2), (1, 3)], [("region", "u1"), ("amount", "i8")]))
    for name in "monday.npy", "tuesday.npy":
        np.save(name, np.sort(TRADES[:10], order="time"))
    run("Keywords")
    assert np.fromfile("sorted.bin", "<u4").tolist() == [2, 8, 1, 9]
    assert np.load("totals.npy").tolist() == [(1, 5)]
