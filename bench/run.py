"""Measures Postern beside nginx and, given its program, Outpost.

Figures are medians of interleaved runs, with their range. They are printed, and written to
bench.txt in the build folder. There bench.json keeps the latest result of each scenario, for
chart.py. The exit status is 1 if a run went wrong, as when an event is lost; a missed target is
only reported.
"""

import argparse
import contextlib
import http.client
import json
import resource
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import cluster
import features
import growth
import importing
import kafka_broker
import kafka_topic
import metrics
import network
import queues
import receivers
import scenarios
import scraping
import shapes
from plan import QUICK, Bench, Plan
from processes import BenchError, find_program
from report import Result, describe_machine
from subjects import Nginx, Outpost, Postern, Subject

import amqp

# In this order, because later ones use the rates of earlier ones.
SCENARIOS: dict[str, Callable[[Bench, Result], None]] = {
    scenario.__name__: scenario
    for scenario in (
        scenarios.throughput,
        scenarios.latency,
        scenarios.memory,
        scenarios.isolation,
        shapes.shapes,
        receivers.slow_receivers,
        receivers.tls,
        receivers.retry_storm,
        scenarios.backlog,
        features.batches,
        features.ordering,
        features.held_back,
        features.retention,
        features.replay,
        scraping.scrape,
        metrics.metrics,
        cluster.cluster,
        cluster.retries,
        growth.growth,
        growth.cluster_growth,
        queues.from_rabbitmq,
        queues.to_rabbitmq,
        kafka_topic.to_kafka,
        amqp.amqp,
    )
}
SCENARIOS["import"] = importing.importing  # No function can have that name.
PLAN_OPTIONS = {
    "runs": "runs of each scenario that has no option of its own",
    "backlog_runs": "runs of backlog, held_back, retries, import and the flood of batches",
    "amqp_runs": "runs of amqp",
    "backlog": "deliveries in the backlog",
    "growth": "events in growth",
    "cluster_growth": "events in cluster_growth",
    "connections": "connections that publish",
    "hosts": "loopback addresses that the webhooks are spread over",
}


def absolute_path(text: str) -> Path:
    return Path(text).resolve()


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)} (default: all)")
    add("--build", type=absolute_path, default="build", help="where postern and the tools are")
    add("--scratch", type=absolute_path, help="where servers keep data (default: the build folder)")
    add("--outpost", type=absolute_path, help="the outpost program, with outpost-server beside it")
    add(
        "--without",
        action="append",
        default=[],
        choices=["postern", "embedded", "cluster", "nginx"],
    )
    add("--shape", action="append", default=[], choices=shapes.NAMES, help="only this, in shapes")
    add("--quick", action="store_true", help="one short run of each, to see that it works")
    for name, meaning in PLAN_OPTIONS.items():
        flag = f"--{name.replace('_', '-')}"
        add(flag, type=positive, metavar="N", help=f"{meaning} (default: {getattr(Plan, name)})")

    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    return arguments


def find_subjects(arguments: argparse.Namespace) -> dict[type[Subject], Path]:
    programs: dict[type[Subject], Path] = {}
    for mode, kind in {"embedded": Postern, "cluster": cluster.PosternCluster}.items():
        if not {Postern.name, mode} & set(arguments.without):
            programs[kind] = arguments.build / "postern"
    if Nginx.name not in arguments.without:
        programs[Nginx] = find_program("nginx", "/usr/sbin")
    if arguments.outpost:
        programs[Outpost] = arguments.outpost
    return programs


def prepare(arguments: argparse.Namespace) -> Bench:
    build, programs = arguments.build, find_subjects(arguments)
    for program in (build / "bench-load", build / "bench-sink", *programs.values()):
        if not program.is_file():
            raise BenchError(f"there is no program at {program}")
    if Outpost in programs and not network.is_private():
        print("No network namespace: Outpost will listen on every interface.", file=sys.stderr)

    # Every child inherits this; a hanging sink holds thousands of connections.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    chosen = {name: value for name in PLAN_OPTIONS if (value := getattr(arguments, name))}
    plan = replace(QUICK if arguments.quick else Plan(), shapes=tuple(arguments.shape), **chosen)
    return Bench(build, arguments.scratch or build, plan, programs)


def run_scenario(bench: Bench, name: str) -> Result:
    print(name, file=sys.stderr)
    result = Result(name)
    try:
        SCENARIOS[name](bench, result)
    except (BenchError, OSError, http.client.HTTPException) as error:
        result.error = str(error)
    return result


def save(bench: Bench, results: list[Result]) -> None:
    machine = describe_machine()
    text = "\n".join([f"{machine}\n", *(result.to_text() for result in results)])
    (bench.build / "bench.txt").write_text(text)

    file, setting = bench.build / "bench.json", {"machine": machine, "plan": asdict(bench.plan)}
    earlier = json.loads(file.read_text())["results"] if file.exists() else []
    every = [*earlier, *(result.to_json() | setting for result in results)]
    latest = {result["scenario"]: result for result in every}
    file.write_text(json.dumps({"results": list(latest.values())}, indent=2) + "\n")


def main() -> int:
    arguments = parse_arguments()
    if kafka_topic.to_kafka.__name__ in (arguments.scenarios or SCENARIOS):
        with contextlib.suppress(BenchError):  # The scenario will report it.
            kafka_broker.install()  # While there is still a network.
    network.make_private()
    for ending in (signal.SIGTERM, signal.SIGHUP):  # Unwind as for Ctrl-C, stopping the servers.
        signal.signal(ending, signal.default_int_handler)
    bench = prepare(arguments)

    results = []
    for name in (name for name in SCENARIOS if name in (arguments.scenarios or SCENARIOS)):
        result = run_scenario(bench, name)
        if result.figures or result.error:
            print(f"\n{result.to_text()}", flush=True)
            results.append(result)
            save(bench, results)
    return 1 if any(result.error for result in results) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
