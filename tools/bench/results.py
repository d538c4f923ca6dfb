"""Medians, verdicts and the table that shows them."""

import statistics
from dataclasses import dataclass, field

from workloads import Figures, Metric, Target, Workload

Row = list[str]


@dataclass
class Result:
    """What every broker did on one workload."""

    workload: Workload
    rounds: dict[str, list[Figures]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def medians(self) -> dict[str, Figures]:
        """Of each figure, for the brokers that never failed."""
        return {
            name: {key: statistics.median(run[key] for run in runs) for key in runs[0]}
            for name, runs in self.rounds.items()
            if name not in self.failures
        }

    def best_peer(self, metric: Metric) -> Figures | None:
        peers = [figures for name, figures in self.medians().items() if name != "weir"]
        choose = max if metric.more_is_better else min
        return choose(peers, key=lambda peer: peer[metric.key]) if peers else None

    def ratio(self, metric: Metric) -> float | None:
        ours, best = self.medians().get("weir"), self.best_peer(metric)
        return metric.ratio(ours, best) if ours and best else None

    def is_met(self, target: Target) -> bool | None:
        """None if there is nothing to judge by."""
        metric, ours = target.metric, self.medians().get("weir")
        if not ours:
            return False if "weir" in self.failures else None
        if target.limit is None:
            return None
        if not self.workload.peers:
            return metric.allows(ours[metric.key] / metric.scale, target.limit)
        ratio = self.ratio(metric)
        if ratio is not None and not metric.allows(ratio, target.limit):
            return False
        # A peer that failed might have been the best.
        return None if ratio is None or self.failures else True

    def cell(self, broker: str, metric: Metric) -> str:
        if broker in self.failures:
            return "failed"
        return metric.show(self.medians()[broker]) if broker in self.rounds else ""

    def row(self, target: Target, brokers: list[str]) -> Row:
        metric = target.metric
        ratio = self.ratio(metric)
        times = "×" if self.workload.peers else ""
        return [
            self.workload.name,
            metric.unit,
            *(self.cell(broker, metric) for broker in brokers),
            "" if ratio is None else f"{ratio:.2f}×",
            "" if target.limit is None else metric.show_limit(target.limit) + times,
            {True: "yes", False: "NO", None: ""}[self.is_met(target)],
        ]

    def to_json(self) -> dict[str, object]:
        return {
            "seconds": self.workload.seconds,
            "targets": [
                {
                    "figure": target.metric.key,
                    "limit": target.limit,
                    "unit": "ratio" if self.workload.peers else target.metric.unit,
                    "ratio": self.ratio(target.metric),
                    "met": self.is_met(target),
                }
                for target in self.workload.targets
            ],
            "medians": self.medians(),
            "rounds": self.rounds,
            "failures": self.failures,
        }


WORD_COLUMNS = 2  # the rest hold numbers


def text_table(rows: list[Row]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < WORD_COLUMNS else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in rows
    )


def markdown_table(rows: list[Row]) -> str:
    rule = ["---"] * WORD_COLUMNS + ["---:"] * (len(rows[0]) - WORD_COLUMNS)
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])


FORMATS = {"text": text_table, "markdown": markdown_table}
