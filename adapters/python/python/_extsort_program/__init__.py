"""Starts the `extsort` program, which is in the native module.

It lies outside the package, whose import of NumPy would add time, memory and threads to every run.
"""

import importlib.machinery
import importlib.util
import os
import signal
import sys
from types import ModuleType

_STANDARD_STREAMS = (0, 1, 2)


def main() -> int:
    """Puts the process in the state that a Rust program starts in, and runs the command line."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Otherwise the first file to be opened would take the place of a stream that is closed.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) in _STANDARD_STREAMS:
        pass
    os.close(descriptor)
    status: int = _native_module().program(["extsort", *sys.argv[1:]])
    return status


def _native_module() -> ModuleType:
    package = importlib.util.find_spec("extsort")
    places = package.submodule_search_locations if package else None
    spec = importlib.machinery.PathFinder.find_spec("extsort._native", places)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("extsort._native is missing; install typed-extsort again")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
