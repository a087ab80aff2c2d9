"""The peers that sort columns, and the conversions that they need.

A key becomes integer columns, since those are what they sort fastest.
"""

# By record size, each column's name and NumPy type.
KEYS = {
    100: [("high", ">u8"), ("low", ">u2")],
    32: [("symbol", ">u8"), ("time", "<i8")],
    8: [("value", "<u8")],
}
OTHERS = {100: [("payload", "V90")], 32: [("price", "<i8"), ("size", "<u8")], 8: []}
