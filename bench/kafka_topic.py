"""Measures Kafka as a destination."""

import subprocess
from pathlib import Path

from kafka_broker import Kafka, unstarted_kafka
from network import free_port
from plan import Bench
from processes import BenchError
from report import Result
from to_broker import Target, measure_destination
from tools import command_line

CREATE, FILL, COUNT = range(3)  # bench-kafka's actions.
NAME = "events"
PARTITIONS = 6
WARM_UP_RECORDS = 300_000  # Until then, Java's compiler takes much of the processor.
LOGIN = "SASL_PLAINTEXT"  # Outpost cannot do without.


class Topic(Target):
    description = f"a Kafka topic of {PARTITIONS} partitions, with acks=all"

    def __init__(self, build: Path, broker: Kafka) -> None:
        self._build = build
        self._broker = broker
        self._run(CREATE)
        self.bare_rate(WARM_UP_RECORDS)

    def _run(self, action: int, **options: int) -> str:
        program = self._build / "bench-kafka"
        command = command_line(program, action=action, partitions=PARTITIONS, **options)
        env = {"BROKERS": self._broker.address(), "TOPIC": NAME}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchError(done.stderr.strip())
        return done.stdout

    def destination(self) -> dict[str, object]:
        brokers = self._broker.address(LOGIN)
        return {
            "type": "kafka",
            "config": {"brokers": brokers, "topic": NAME, "sasl_mechanism": "plain"},
            "credentials": {"username": "bench", "password": "bench"},
        }

    def bare_rate(self, count: int) -> float:
        return float(self._run(FILL, count=count))

    def count(self) -> int:
        return int(self._run(COUNT))

    def reset(self) -> None:
        """A longer log is no slower to append to."""


def to_kafka(bench: Bench, result: Result) -> None:
    with unstarted_kafka(bench.scratch) as broker:
        broker.listeners[LOGIN] = free_port()
        broker.settings |= {
            "sasl.enabled.mechanisms": "PLAIN",
            f"listener.name.{LOGIN.lower()}.plain.sasl.jaas.config": (
                "org.apache.kafka.common.security.plain.PlainLoginModule required"
                ' user_bench="bench";'
            ),
        }
        broker.start()
        measure_destination(bench, result, Topic(bench.build, broker))
