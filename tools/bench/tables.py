"""The workloads on tables. Their requests are made ahead of time, so Python keeps up."""

import json
import random
import re
import selectors
import socket
import sqlite3
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import Any, Callable, Iterator

from brokers import HOST, Site
from workloads import Figures, RunFailed

COLUMNS = {"id": "BIGINT", "status": "STRING", "region": "STRING", "amount": "DOUBLE"}
STATUSES = ("open", "paid", "shipped", "closed")
WHERE = "amount >= 9990 AND status = 'open'"
MILLION = 10**6
ROWS_PER_POST = 10_000
SCANS = 9
TURNS = 7
EXECUTORS = ("caller_runs", "parallel")

PUBLISHERS = 10
BURST = 250  # rows; each publisher keeps two in flight
KEYS = 100_000

Row = tuple[int, str, str, float]
Generate = Callable[[], Figures]


def rows(count: int) -> Iterator[Row]:
    draw = random.Random(1).getrandbits
    for number in range(count):
        yield number, STATUSES[draw(2)], f"r{draw(5)}", draw(20) % 1_000_000 / 100


def payload(row: Row) -> str:
    """About 100 bytes."""
    return (
        '{"id":%d,"status":"%s","region":"%s","amount":%r,"note":"leave it at the front door"}'
        % row
    )


def is_match(row: Row) -> bool:
    return row[3] >= 9990 and row[1] == "open"


class Api:
    def __init__(self, site: Site) -> None:
        self.connection = HTTPConnection(HOST, site.api_port, timeout=60)

    def call(self, method: str, path: str, body: bytes = b"") -> bytes:
        self.connection.request(method, f"/v1/tables/orders{path}", body)
        response = self.connection.getresponse()
        text = response.read()
        if response.status != 200:
            raise RunFailed(text.decode(errors="replace").strip())
        return text

    def define(self) -> None:
        self.call("PUT", "", json.dumps({"columns": COLUMNS}).encode())

    def scan(self, executor: str) -> bytes:
        body = {"where": WHERE, "fetch_size": "unlimited", "executor": executor}
        return self.call("POST", "/scan", json.dumps(body).encode())


def load(site: Site, millions: int) -> tuple[float, int]:
    """Over two connections. Gives the seconds that it took, and how many rows match WHERE."""
    bodies, lines, matches = [], [], 0
    for row in rows(MILLION):
        matches += is_match(row)
        lines.append(f'{{"key":"{row[0]}","row":{payload(row)}}}\n')
        if len(lines) == ROWS_PER_POST:
            bodies.append("".join(lines).encode())
            lines.clear()

    def post(share: list[bytes]) -> None:
        api = Api(site)
        for million in range(millions):  # each has the same rows under other keys
            for body in share:
                api.call(
                    "POST",
                    "/rows",
                    body.replace(b'"key":"', b'"key":"%d-' % million) if million else body,
                )

    Api(site).define()
    start = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(post, (bodies[0::2], bodies[1::2])))
    return time.perf_counter() - start, matches * millions


def timed(scan: Callable[[], Any], count_of: Callable[[Any], int], matches: int) -> float:
    seconds = []
    for _ in range(SCANS):
        start = time.perf_counter()
        answer = scan()
        seconds.append(time.perf_counter() - start)
        if count_of(answer) != matches:
            raise RunFailed(f"a scan found {count_of(answer)} rows, not {matches}")
    return statistics.median(seconds)


def time_scan(site: Site, executor: str, matches: int) -> float:
    api = Api(site)
    return timed(lambda: api.scan(executor), lambda text: len(json.loads(text)["rows"]), matches)


def scan_sqlite(count: int = MILLION) -> Figures:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE orders (id INT, status TEXT, region TEXT, amount REAL, note)")
    database.executemany(
        "INSERT INTO orders VALUES (?, ?, ?, ?, 'leave it at the front door')", rows(count)
    )
    query = f"SELECT * FROM orders WHERE {WHERE}"
    seconds = timed(
        lambda: database.execute(query).fetchall(), len, sum(map(is_match, rows(count)))
    )
    return {"rows_per_second": count / seconds}


def scan(site: Site, _: Generate) -> Figures:
    return {"rows_per_second": MILLION / time_scan(site, "caller_runs", load(site, 1)[1])}


def bulk_load(site: Site, _: Generate) -> Figures:
    return {"load_seconds": load(site, 1)[0]}


def large_scan(site: Site, measure_latency: Generate, millions: int = 10) -> Figures:
    matches = load(site, millions)[1]
    quiet = measure_latency()
    # The executors take turns, so that a noisy moment cannot fall on one of them alone.
    turns = [[time_scan(site, name, matches) for name in EXECUTORS] for _ in range(TURNS)]
    alone = statistics.median(turn[0] for turn in turns)
    together = statistics.median(turn[1] for turn in turns)
    api = Api(site)
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(measure_latency)
        while not busy.done():
            api.scan("caller_runs")
    return {
        "rows_per_second": millions * MILLION / alone,
        "parallel_gain": alone / together,
        "added_p99_us": busy.result()["latency_p99_us"] - quiet["latency_p99_us"],
        "broker_peak_rss_bytes": quiet["broker_peak_rss_bytes"],
    }


def mqtt_packet(first: int, body: bytes) -> bytes:
    """For a body of less than 16 KiB."""
    size = [len(body)] if len(body) < 128 else [len(body) & 127 | 128, len(body) >> 7]
    return bytes([first, *size]) + body


def mqtt_upsert(row: Row) -> bytes:
    topic = b"orders/%d" % row[0]
    packet_id = row[0] // PUBLISHERS % 60_000 + 1
    head = len(topic).to_bytes(2) + topic + packet_id.to_bytes(2)
    return mqtt_packet(0x32, head + payload(row).encode())


def redis_upsert(row: Row) -> bytes:
    key, value = str(row[0]), payload(row)
    commands = (("HSET", "orders", key, value), ("XADD", "log", "*", "k", key, "v", value))
    return "".join(
        f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)
        for words in commands
    ).encode()


class Publisher:
    """Sends its share of the keys round and round, in bursts."""

    def __init__(self, site: Site, frames: list[bytes], is_mqtt: bool) -> None:
        self.socket = socket.create_connection((HOST, site.port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.bursts = [b"".join(frames[at : at + BURST]) for at in range(0, len(frames), BURST)]
        self.is_mqtt = is_mqtt
        self.sent = self.heard = 0
        if is_mqtt:
            self.socket.sendall(mqtt_packet(0x10, b"\0\4MQTT\4\2\0\0\0\0"))
            self.socket.recv(4)

    def acknowledged(self) -> int:
        # A PUBACK has four bytes; HSET answers with one line and XADD with two.
        return self.heard // (4 if self.is_mqtt else 3)

    def send(self) -> None:
        while self.sent - self.acknowledged() <= BURST:
            self.socket.sendall(self.bursts[self.sent // BURST % len(self.bursts)])
            self.sent += BURST

    def receive(self) -> None:
        data = self.socket.recv(1 << 20)
        if not data or (not self.is_mqtt and re.search(rb"\n-", data)):
            raise RunFailed("a write was refused")
        self.heard += len(data) if self.is_mqtt else data.count(b"\n")


def upsert(site: Site, is_mqtt: bool) -> Figures:
    frames = list(map(mqtt_upsert if is_mqtt else redis_upsert, rows(KEYS)))
    publishers = [Publisher(site, frames[i::PUBLISHERS], is_mqtt) for i in range(PUBLISHERS)]
    selector = selectors.DefaultSelector()
    start = time.perf_counter()
    for publisher in publishers:
        selector.register(publisher.socket, selectors.EVENT_READ, publisher)
        publisher.send()
    while any(publisher.acknowledged() < publisher.sent for publisher in publishers):
        ready = selector.select(60)
        if not ready:
            raise RunFailed("the acknowledgements stopped")
        for key, _ in ready:
            key.data.receive()
            if time.perf_counter() - start < site.workload.seconds:
                key.data.send()
    count = sum(publisher.sent for publisher in publishers)
    return {"published_per_second": count / (time.perf_counter() - start), "published": count}


def upsert_weir(site: Site, _: Generate) -> Figures:
    Api(site).define()
    figures = upsert(site, True)
    if json.loads(Api(site).call("GET", ""))["changes"] != figures["published"]:
        raise RunFailed("the table has not taken every row that was acknowledged")
    return figures


def measure(broker: str, site: Site, measure_latency: Generate) -> Figures:
    if broker != "weir":
        return upsert(site, False)
    drivers: dict[str, Callable[[Site, Generate], Figures]] = {
        "upsert": upsert_weir,
        "load": bulk_load,
        "scan": scan,
        "scan-10m": large_scan,
    }
    return drivers[site.workload.name](site, measure_latency)
