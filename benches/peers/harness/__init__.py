"""The driver of the comparison.

Only `chart` and the modules of `columnar` import third-party packages, and they run as processes
of their own: a child's peak RSS is never below its parent's.
"""


class BenchError(Exception):
    """Something that the user has to put right."""
