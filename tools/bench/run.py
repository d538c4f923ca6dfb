"""Runs Weir and its peers side by side. See docs/benchmarks.md for the method."""

import argparse
import json
import os
import platform
import re
import shlex
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Callable, Sequence, TypeVar

from brokers import BROKERS, Broker
from results import FORMATS, Result
from rig import Rig
from workloads import WORKLOADS, RunFailed, Workload

# A peer this many times behind another cannot turn out the best, and its runs are the
# slowest, so it gets one round.
OUTCLASSED = 3

Named = TypeVar("Named", Broker, Workload)
Number = TypeVar("Number", int, float)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def some_of(known: Sequence[Named]) -> Callable[[str], list[Named]]:
    def choose(text: str) -> list[Named]:
        names = set(text.replace(",", " ").split())
        choices = [item.name for item in known]
        if not names or not names.issubset(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}")
        return [item for item in known if item.name in names]

    return choose


def positive(kind: Callable[[str], Number]) -> Callable[[str], Number]:
    def positive_number(text: str) -> Number:
        if not kind(text) > 0:
            raise ValueError
        return kind(text)

    return positive_number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default="build", help="holds weir and weir-load")
    add("--workloads", type=some_of(WORKLOADS), default=WORKLOADS)
    add("--brokers", type=some_of(BROKERS), default=BROKERS)
    add("--rounds", type=positive(int), help="for each broker and workload")
    add("--seconds", type=positive(float), help="for each round")
    add("--flags", type=shlex.split, default=[], help="more options for weir-load")
    add("--output", type=Path, help="for the JSON; bench.json in the build folder")
    add("--format", choices=FORMATS, default="text")
    return parser.parse_args()


def is_outclassed(result: Result, broker: Broker) -> bool:
    metric = result.workload.targets[0].metric
    own, best = result.medians().get(broker.name), result.best_peer(metric)
    if broker.name == "weir" or not own or not best:
        return False
    return metric.lead(best, own) > OUTCLASSED


def compare(rig: Rig, workload: Workload, programs: dict[Broker, str], flags: list[str]) -> Result:
    """Brokers take turns, so that a noisy spell falls on them all."""
    result = Result(workload)
    field = [broker for broker in programs if broker.name in ("weir", *workload.peers)]
    for _ in range(workload.rounds):
        for broker in field:
            if broker.name in result.failures or is_outclassed(result, broker):
                continue
            try:
                figures = rig.measure(broker, programs[broker], workload, flags)
            except RunFailed as failure:
                result.failures[broker.name] = str(failure)
                outcome = f"failed: {failure}"
            else:
                result.rounds.setdefault(broker.name, []).append(figures)
                outcome = ", ".join(
                    f"{target.metric.show(figures)} {target.metric.unit}"
                    for target in workload.targets
                )
            note(f"{workload.name:<10} {broker.title:<10} {outcome}")
    return result


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Linux {platform.release()}"


def publish(
    results: list[Result], programs: dict[Broker, str], arguments: argparse.Namespace
) -> None:
    machine = describe_machine()
    versions = {broker: broker.version(path) for broker, path in programs.items()}
    missing = [broker.program for broker in arguments.brokers if broker not in programs]
    titles = [broker.title for broker in programs]
    rows = [["Workload", "Unit", *titles, "Weir ÷ best peer", "Target", "Met"]]
    for result in results:
        for target in result.workload.targets:
            rows.append(result.row(target, [broker.name for broker in programs]))
    print(f"\n{FORMATS[arguments.format](rows)}\n\n{machine}.")
    print(", ".join(f"{b.title} {version}" for b, version in versions.items()) + ".")
    if missing:
        print(f"Not on PATH, so not measured: {', '.join(missing)}.")

    record = {
        "machine": machine,
        "versions": {broker.name: version for broker, version in versions.items()},
        "missing": missing,
        "flags": arguments.flags,
        "workloads": {result.workload.name: result.to_json() for result in results},
    }
    path = arguments.output or arguments.build / "bench.json"
    path.write_text(json.dumps(record, indent=2) + "\n")
    sys.stdout.flush()
    note(f"Every figure of every round is in {path}.")


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    found = {broker: broker.find(build) for broker in arguments.brokers}
    programs = {broker: path for broker, path in found.items() if path}
    results = []
    # Not in /tmp, which may be memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as scratch:
        rig = Rig(build, Path(scratch))
        if len(rig.cpus) < 2:
            note("There is one core, so the broker shares it with the generator.")
        for usual in arguments.workloads:
            workload = replace(
                usual,
                rounds=arguments.rounds or usual.rounds,
                seconds=arguments.seconds or usual.seconds,
            )
            results.append(compare(rig, workload, programs, arguments.flags))
    publish(results, programs, arguments)
    return int(not programs or any("weir" in result.failures for result in results))


if __name__ == "__main__":
    # Unwinding is what stops the broker and removes its folder.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit("stopped"))
    sys.exit(main())
