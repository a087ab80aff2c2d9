"""Writes the LAS and FITS files beside it, with laspy and astropy."""

from pathlib import Path

import laspy
import numpy as np
from astropy.io import fits
from laspy.vlrs.vlrlist import VLRList

HERE = Path(__file__).parent


def cloud(name: str, version: str, point_format: int) -> None:
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales = np.array([0.5, 0.5, 0.5])
    header.offsets = np.array([100.0, 0.0, 0.0])
    if version == "1.4":
        header.add_extra_dim(laspy.ExtraBytesParams("height", "i2"))
    points = laspy.LasData(header)
    points.X = np.array([3, -1, 2])
    points.Y = np.array([0, 8, 4])
    points.return_number = np.array([1, 2, 2])
    if version == "1.4":
        points.height = np.array([5, 7, -6])
        points.evlrs = VLRList([laspy.VLR("tests", 1, record_data=b"after the points")])
    points.write(HERE / name)


cloud("old.las", "1.2", 0)
cloud("new.las", "1.4", 6)

plain = fits.BinTableHDU.from_columns([fits.Column("n", "K", array=[3, 1, 2])])
plain.writeto(HERE / "plain.fits", overwrite=True)

lists = np.array([np.arange(count, dtype="u1") for count in (2, 3, 1)], dtype=object)
columns = [
    fits.Column("n", "I", null=-1, array=[3, -1, 2]),
    fits.Column("tag", "3A", array=["c", "a", "b"]),
    fits.Column("list", "PB()", array=lists),
]
units = [
    fits.PrimaryHDU(),
    fits.BinTableHDU.from_columns(columns),
    fits.ImageHDU(np.arange(4)),
]
fits.HDUList(units).writeto(HERE / "heap.fits", overwrite=True, checksum=True)
