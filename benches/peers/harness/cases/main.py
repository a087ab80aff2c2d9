"""From the command line to a table."""

import argparse
import signal
import sys
import time

from .. import BenchError, machine
from ..arguments import add_shared, count, positive
from ..tools import Tools
from . import cliffs, jobs, overlap, tables, text, written
from .bench import Bench

# Each table's function, and its rounds unless they are given.
TABLES = {
    "written": (written.measure, 1),
    "cliffs": (cliffs.measure, 3),
    "jobs": (jobs.measure, 3),
    "overlap": (overlap.measure, 3),
    "tables": (tables.measure, 3),
    "text": (text.measure, 3),
}


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measures one table, and prints it as Markdown.")
    add = parser.add_argument
    add("table", choices=TABLES)
    add("rows", nargs="*", metavar="ROW", help="the start of a row's name; default: all rows")
    add("--contenders", type=lambda text: text.split(","), metavar="A,B", help="default: all")
    add("--scale", type=positive, default=1, metavar="X", help="multiplies the inputs")
    add("--rounds", type=count, metavar="N", help="default: 1 for written, and otherwise 3")
    add_shared(parser)
    return parser.parse_args()


def main() -> int:
    """Exits with 1 if a run failed or gave a wrong output, and 2 if the driver could not go on."""
    options = _parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    measure, rounds = TABLES[options.table]
    try:
        tools = Tools(options.work_dir / "build", options.extsort)
        bench = Bench(
            tools=tools,
            work_dir=options.work_dir,
            baseline=options.baseline,
            rows=options.rows,
            contenders=options.contenders,
            scale=options.scale,
            rounds=options.rounds or rounds,
            threads=options.threads,
            timeout=options.timeout,
        )
        with machine.exclusive(options.work_dir):
            # No build may run between two measurements.
            meter = tools.rust("disk_rate")
            _ = tools.extsort, options.table == "jobs" and tools.jobs
            _ = options.table == "overlap" and tools.overlap
            if options.build_only:
                return 0
            parts = measure(bench)
            rate = machine.disk_rate(meter, options.work_dir, options.scale / 4)
        method = f"{options.threads} threads; scale {bench.scale:g}; medians of {bench.rounds}"
        result = "\n\n".join([f"{machine.describe()}; {method}. {rate}", *parts, *bench.failures])
        print(result)
        results = options.work_dir / "results"
        results.mkdir(exist_ok=True)
        path = results / f"{options.table}-{time.strftime('%Y%m%d-%H%M%S')}.md"
        path.write_text(result + "\n")
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return int(bool(bench.failures))
