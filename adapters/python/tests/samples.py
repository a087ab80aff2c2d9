"""Records, and NumPy's answer for them."""

import numpy as np

TRADE = np.dtype([("symbol", "S4"), ("time", "<i8"), ("price", ">f4"), ("serial", "<u8")])
KEY = ["symbol", "time:desc"]


def trades(count, times=1000):
    """Many have equal keys, and their serial numbers show the order that they came in."""
    generator = np.random.default_rng(count)
    records = np.empty(count, TRADE)
    records["symbol"] = generator.choice([b"", b"A", b"AB", b"MSFT", b"\xff\xff\xff\xff"], count)
    records["time"] = generator.integers(-times, times, count)
    records["price"] = generator.normal(size=count)
    records["serial"] = np.arange(count)
    return records


def by_key(records):
    return records[np.lexsort([-records["time"], records["symbol"]])]


def saved(path, records):
    np.save(path, records)
    return path


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def same(found, expected):
    """Compares bytes, so NaNs and the signs of zeros count."""
    alike = found.dtype == expected.dtype and found.shape == expected.shape
    return alike and found.tobytes() == expected.tobytes()
