"""What each of weir-load's workloads is judged by, and against whom."""

from dataclasses import dataclass

Figures = dict[str, float]

MQTT_PEERS = ("mosquitto", "flashmq")
STREAM_PEERS = ("valkey", "redis")
ALL_PEERS = (*MQTT_PEERS, "nats", *STREAM_PEERS)


class RunFailed(Exception):
    pass


@dataclass(frozen=True)
class Metric:
    key: str  # in weir-load's JSON
    unit: str
    scale: float
    more_is_better: bool = True

    def show(self, figures: Figures) -> str:
        value = figures[self.key] / self.scale
        return f"{value:.{2 if value < 10 else 1}f}"

    def lead(self, ours: Figures, theirs: Figures) -> float:
        """How many times better `ours` is."""
        ratio = self.ratio(ours, theirs)
        return ratio if self.more_is_better else 1 / ratio

    def ratio(self, ours: Figures, theirs: Figures) -> float:
        # A few idle clients may take no new memory at all.
        return max(ours[self.key], 1) / max(theirs[self.key], 1)

    def allows(self, value: float, limit: float) -> bool:
        return value >= limit if self.more_is_better else value <= limit

    def show_limit(self, limit: float) -> str:
        return f"{'≥' if self.more_is_better else '≤'} {limit:g}"


EFFICIENCY = Metric("deliveries_per_cpu_second", "M/CPU s", 1e6)
INTAKE = Metric("published_per_second", "M/s", 1e6)
MEMORY = Metric("bytes_per_client", "KB/client", 1e3, more_is_better=False)
LATENCY = Metric("latency_p50_us", "µs", 1, more_is_better=False)
INPUT = Metric("input_share", "% of input taken", 0.01)
SHARE = Metric("lowest_client_share", "% of rate, worst client", 0.01)
AGE = Metric("latency_p99_us", "ms p99 age", 1e3, more_is_better=False)
PEAK = Metric("broker_peak_rss_bytes", "MiB peak", 2**20, more_is_better=False)
CURRENT = Metric("last_values_percent", "% of last values, 1 s on", 1)
SENT = Metric("bytes_to_last_values", "MB sent", 1e6, more_is_better=False)
ACKS = Metric("published_per_second", "thousand/s", 1e3)
FAN_OUT = Metric("deliveries_per_second", "M/s", 1e6)
RESTART = Metric("restart_seconds", "s to serve", 1, more_is_better=False)
OFFLINE = Metric("offline_anonymous_bytes", "MiB for a backlog", 2**20, more_is_better=False)
RESUME = Metric("resume_seconds", "ms to resume", 1e-3, more_is_better=False)
SCANNED = Metric("rows_per_second", "M rows/s", 1e6)
LOADING = Metric("load_seconds", "s", 1, more_is_better=False)
GAIN = Metric("parallel_gain", "× caller_runs", 1)
STALL = Metric("added_p99_us", "ms added to p99", 1e3, more_is_better=False)
TIMES_COPY = Metric("times_copy", "× psql's \\copy", 1, more_is_better=False)
SOURCE_PEAK = Metric("source_peak_rss_bytes", "MiB peak", 2**20, more_is_better=False)
SLOWEST = Metric("latency_max_us", "ms, slowest", 1e3, more_is_better=False)


@dataclass(frozen=True)
class Target:
    metric: Metric
    limit: float | None = None  # times the best peer; in the metric's unit if there are no peers


@dataclass(frozen=True)
class Workload:
    name: str
    targets: tuple[Target, ...]
    peers: tuple[str, ...] = ALL_PEERS
    seconds: float = 0.5
    rounds: int = 3
    tls: bool = False
    websocket: bool = False
    qos1: bool = False
    thinned: int = 0  # the messages a second to which Weir holds each subscriber
    idle: bool = False
    durable: bool = False
    restarts: bool = False  # restart.py drives it, and not weir-load
    table: bool = False  # driven by tables.py
    sourced: bool = False  # driven by sources.py


def times_best(limit: float, metric: Metric = EFFICIENCY) -> tuple[Target, ...]:
    return (Target(metric, limit),)


FIREHOSE = (Target(INPUT, 99), Target(SHARE, 95), Target(AGE, 100), Target(PEAK, 192))
SLOW_READER = (Target(AGE), Target(CURRENT), Target(SENT), Target(PEAK))
LARGE_STORE = (Target(RESTART, 2), Target(OFFLINE, 64), Target(RESUME))
FIRST_LOAD = (Target(TIMES_COPY, 5), Target(SOURCE_PEAK, 100))

WORKLOADS = (
    Workload("fan-100", times_best(5)),
    Workload("fan-5000", times_best(5)),
    Workload("pipe", times_best(3)),
    Workload("unicast", times_best(2)),
    Workload("tls-100", times_best(2.5), tls=True),
    Workload("qos1", times_best(4), MQTT_PEERS, qos1=True),
    Workload("large", times_best(1)),
    Workload("mqtt5-100", times_best(2), MQTT_PEERS),
    Workload("ws-100", times_best(2), MQTT_PEERS, websocket=True),
    Workload("firehose", FIREHOSE, (), seconds=10, thinned=10),
    # A little under what the subscriber can read, or the excess would pile up in its socket.
    Workload("slow", SLOW_READER, seconds=5, rounds=1, thinned=950),
    Workload("idle", times_best(1, MEMORY), rounds=1, idle=True),
    # Nearly all of it is OpenSSL's, so the aim is to be level.
    Workload("idle-tls", times_best(1.05, MEMORY), rounds=1, tls=True, idle=True),
    Workload("latency", times_best(1.15, LATENCY)),
    Workload("durable", times_best(2, INTAKE), STREAM_PEERS, durable=True),
    Workload("durable-1", (Target(ACKS),), STREAM_PEERS, durable=True),
    Workload("away-10000", (Target(ACKS),), (), rounds=1, durable=True),
    Workload("kept-10000", (Target(FAN_OUT),), (), rounds=1, durable=True),
    Workload("restart", LARGE_STORE, (), rounds=1, durable=True, restarts=True),
    Workload("upsert", times_best(1, INTAKE), STREAM_PEERS, seconds=2, durable=True, table=True),
    Workload("load", (Target(LOADING, 2),), (), durable=True, table=True),
    Workload("scan", times_best(4, SCANNED), ("sqlite",), table=True),
    Workload(
        "scan-10m",
        (Target(GAIN, 1.5), Target(STALL, 5)),
        (),
        seconds=2,
        rounds=1,
        durable=True,
        table=True,
    ),
    Workload("source-load", FIRST_LOAD, (), sourced=True),
    Workload("source-odbc", FIRST_LOAD, (), sourced=True),
    Workload("source-latency", (Target(SLOWEST, 50),), (), rounds=1, sourced=True),
)
