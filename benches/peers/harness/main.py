"""From the command line to the report."""

import signal
import sys
from pathlib import Path

from . import BenchError, machine, report, workloads
from .contenders import KINDS, Baseline, Ours
from .inputs import Inputs
from .options import Options, parse
from .results import Results
from .runner import Runner, entries
from .tools import Tools, output_of


def main() -> int:
    """Exits with 1 if a run failed or gave a wrong output, and 2 if the driver could not go on."""
    options = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        tools = Tools(options.work_dir / "build", options.extsort)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        results = Results(machine.describe(), options.threads)
        for path in options.report:
            earlier = results
            results = Results.load(path)
            results.groups = earlier.groups | results.groups
            results.disk_rates = earlier.disk_rates | results.disk_rates
        try:
            if not options.report:
                _measure(options, tools, results)
        finally:
            _publish(options, tools, results)
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return int(any(series.error for group in results.groups.values() for series in group))


def _file(options: Options, extension: str) -> Path:
    return Path(f"{options.out}.{extension}")


def _measure(options: Options, tools: Tools, results: Results) -> None:
    names = [name for name in options.contenders if name not in options.skip]
    contenders = [KINDS[name](name, tools) for name in names]
    contenders += [Ours(name, tools, flags) for name, flags in options.variant]
    if options.baseline:
        contenders.append(Baseline(tools, options.baseline))
    groups = workloads.select(options.workloads, options.scale, options.memory)
    plan = {group.name: found for group in groups if (found := entries(group, contenders))}
    if not plan:
        raise BenchError("nothing to run: no chosen contender takes a chosen workload")

    with machine.exclusive(options.work_dir):
        inputs = Inputs(options.work_dir / "inputs", tools, not options.drop_inputs)
        runner = Runner(options, tools, inputs)
        if not options.build_only:
            inputs.check_space([runner.needs(group) for group in plan.values()])
        # No build may fail an hour in, or run beside the ballast.
        tools.rust("validate")
        for group in plan.values():
            for _, contender in group:
                contender.program()
        if options.build_only:
            return
        for name, group in plan.items():
            try:
                meter = tools.rust("disk_rate")
                results.disk_rates[name] = machine.disk_rate(meter, options.work_dir, options.scale)
                rows = results.groups.setdefault(name, [])
                runner.run(group, rows, lambda: results.save(_file(options, "json")))
            finally:
                inputs.release()


def _publish(options: Options, tools: Tools, results: Results) -> None:
    every_series = [series for group in results.groups.values() for series in group]
    if not any(series.runs for series in every_series):
        return
    results.save(_file(options, "json"))
    text = report.markdown(results)
    _file(options, "md").write_text(text)
    print(text, flush=True)
    if options.chart and any(series.measured for series in every_series):
        output_of([*tools.module("chart"), _file(options, "json"), _file(options, "svg")])
    print(f"Results: {options.out}.*", file=sys.stderr)
