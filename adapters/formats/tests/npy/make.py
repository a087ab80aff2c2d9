"""Write the .npy fixtures, and cases.tsv with NumPy's own order for each key."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent
ROWS = 24
RANDOM = np.random.default_rng(1)

FLOATS = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -1.5, 6e-8]
VALUES: dict[str, list[Any]] = {
    "b": [False, True],
    "u": [0, 1, 127, 128, 255],
    "i": [-128, -1, 0, 1, 127],
    "f": FLOATS,
    "c": [1j, 2],
    "M": ["NaT", -1, 0, 300],
    "m": ["NaT", -1, 0, 300],
    "S": [b"", b"a", b"a\0b", b"a ", b"\xff"],
    "U": ["", "a", "ab", "\xff", "\u0100", "\U0001f600"],
}

PADDED = np.dtype(
    {
        "names": ["flag", "when", "half", "tag", "name", "span", "wave", "row"],
        "formats": ["?", ">M8[s]", "<f2", "S3", ">U2", "<m8[ms]", "<c8", "<u2"],
        "offsets": [0, 3, 12, 14, 20, 28, 36, 46],
        "titles": [None, 'it\'s "time"', None, None, None, None, None, None],
        "itemsize": 51,
    }
)
NESTED = np.dtype(
    [
        ("at", [("x", ">f4"), ("y", "<i2")]),
        ("grid", "i1", (2, 2)),
        ("pairs", [("a", "u1"), ("b", ">i8")], (2,)),
        ("none", "<f8", (0,)),
        ("row", "<u2"),
    ]
)
LATIN = np.dtype([("größe", "<i4"), ("a.b:desc", "<f8"), ("row", "<u2")])
UNICODE = np.dtype([("名前", "<U2"), ("tab\t", ">u8"), ("row", "<u2")])


def fill(array: NDArray[Any]) -> NDArray[Any]:
    """Draw from few values, so that keys tie; a field named row numbers the rows."""
    for name in array.dtype.names or ():
        if name == "row":
            array[name] = np.arange(len(array))
        else:
            fill(array[name])
    if array.dtype.names is None:
        values = [np.array(value, array.dtype) for value in VALUES[array.dtype.kind]]
        array[...] = np.stack(values)[RANDOM.integers(len(values), size=array.shape)]
    return array


def make(dtype: Any, *axes: int) -> NDArray[Any]:
    """Return an array of ROWS random rows."""
    return fill(np.zeros((ROWS, *axes), dtype))


def columns(array: NDArray[Any]) -> list[NDArray[Any]]:
    """Return every value of a row as a column, in order."""
    if array.ndim > 1:
        return [c for i in range(array.shape[1]) for c in columns(array[:, i])]
    if array.dtype.names:
        return [c for name in array.dtype.names for c in columns(array[name])]
    # np.lexsort misorders U strings of the other byte order; np.sort does not.
    return [array.astype(array.dtype.newbyteorder("="))]


def key_columns(array: NDArray[Any], key: str) -> list[NDArray[Any]]:
    """Return the columns that NAME[:desc] stands for."""
    if key in (array.dtype.names or ()):
        return columns(array[key])
    for step in key.removesuffix(":desc").split("."):
        array = array[:, int(step)] if step.isdigit() else array[step]
    if key.endswith(":desc"):
        return [-np.unique(c, return_inverse=True)[1] for c in columns(array)]
    return columns(array)


def save(name: str, array: NDArray[Any], version: int | None = None) -> None:
    """Write an array as np.save does, or in the given version."""
    with (HERE / f"{name}.npy").open("wb") as file:
        np.lib.format.write_array(file, array, (version, 0) if version else None)


def main() -> None:
    """Write every file."""
    warnings.simplefilter("ignore", UserWarning)
    padded = ["flag", "when", "half", "tag", "name", "span", "when:desc,half:desc"]
    nested = ["", "at", "at.y,grid.1:desc", "grid.0.1,pairs", "pairs.1.b:desc,at.x"]
    inputs = [
        ("plain", make("<f8"), 1, [""]),
        ("matrix", make(">i2", 3), 1, ["", "2", "1:desc,0"]),
        ("cube", make("u1", 2, 3), 1, ["", "1.2", "1"]),
        ("padded", make(PADDED), 1, padded),
        ("nested", make(NESTED), 1, nested),
        ("latin", make(LATIN), 2, ["größe", "a.b:desc"]),
        ("unicode", make(UNICODE), 3, ["", "名前:desc"]),
    ]
    cases = ["file\tkeys\torder"]
    for name, array, version, all_keys in inputs:
        save(name, array, version)
        for keys in all_keys:
            chosen = [c for k in keys.split(",") if k for c in key_columns(array, k)]
            order = np.lexsort((chosen or columns(array))[::-1])
            cases.append(f"{name}.npy\t{keys}\t{' '.join(map(str, order))}")
    (HERE / "cases.tsv").write_text("\n".join(cases) + "\n", encoding="utf-8")

    sales = np.dtype([("shop", "S2"), ("amount", ">i4")])
    rows = [(b"b", 5), (b"a", -7), (b"b", 6), (b"a", 3)] * 3
    save("sales", np.array(rows, sales))
    save("sales-summed", np.array([(b"a", -12), (b"b", 33)], sales))
    save("empty", np.zeros(0, sales))
    save("scalar", np.array(1.0))
    save("object", np.array([1, "a"], dtype=object))
    save("fortran", np.asfortranarray(np.zeros((2, 3), "u1")))
    np.savez(HERE / "archive.npz", a=np.zeros(1))


if __name__ == "__main__":
    main()
