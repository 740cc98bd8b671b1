"""Reading what a server shows to Prometheus."""

import re

from support.waiting import wait_until

SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Scrape:
    def __init__(self, client):
        response = client.at_root().get("/metrics")
        assert response.status == 200, response
        assert response.headers["content-type"] == "text/plain; version=0.0.4; charset=utf-8"
        self.text = response.body.decode()
        self.types = dict(re.findall(r"(?m)^# TYPE (\w+) (\w+)$", self.text))
        self.samples = [_sample(line) for line in self.text.split("\n")[:-1] if line[0] != "#"]

    def series(self, name, **wanted):
        """The labels and value of each that has at least these labels."""
        return [
            (labels, value)
            for sample_name, labels, value in self.samples
            if sample_name == name and wanted.items() <= labels.items()
        ]

    def total(self, name, **wanted):
        return sum(value for _, value in self.series(name, **wanted))

    def by(self, label, name):
        """Without those that are 0."""
        totals = {labels[label]: 0 for labels, _ in self.series(name)}
        totals = {value: self.total(name, **{label: value}) for value in totals}
        return {value: total for value, total in totals.items() if total}


def _sample(line):
    name, labels, value = SAMPLE.fullmatch(line).groups()
    unescaped = {key: re.sub(r"\\(.)", r"\1", text) for key, text in LABEL.findall(labels or "")}
    return name, unescaped, float(value)


def wait_for_metric(client, name, value, **labels):
    """Returns the scrape that showed it."""

    def shown():
        scrape = Scrape(client)
        return scrape.series(name, **labels) and scrape.total(name, **labels) == value and scrape

    return wait_until(shown, f"{name} {labels} to be {value}")
