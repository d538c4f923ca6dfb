"""One measurement of weir-source, as JSON. It runs under tools/source/with-databases."""

import json
import os
import socket
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from brokers import HOST
from rig import reserved_port, serving
from workloads import Figures

ROWS = 1_000_000
UPDATES = 200
SERVER = os.environ.get("WEIR_DATABASES", "") + "/postgres"
LIBPQ = f"host={SERVER} user=weir dbname=postgres"
ODBC = f"Driver=PostgreSQL Unicode;Server={SERVER};UID=weir;Database=postgres;CommLog=0"
PSQL = ["psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", LIBPQ]


@dataclass(frozen=True)
class Stage:
    build: Path
    folder: Path
    http_port: int
    mqtt_port: int

    def source(self, **settings: str) -> list[str]:
        config = self.folder / "sources.yaml"
        weir = {"url": f"http://{HOST}:{self.http_port}"}
        config.write_text(json.dumps({"weir": weir, "sources": [{"table": "orders", **settings}]}))
        return [str(self.build / "weir-source"), "--config", str(config)]


def psql(command: str) -> float:
    """Gives the seconds that it took."""
    started = time.monotonic()
    subprocess.run([*PSQL, "--command", command], check=True)
    return time.monotonic() - started


def create_orders(rows: int) -> None:
    psql(
        "CREATE TABLE orders AS SELECT id, 'customer ' || id % 50000 AS customer,"
        " (ARRAY['open', 'paid', 'shipped'])[1 + id % 3] AS status,"
        " (id % 100000 / 100.0)::numeric(12, 2) AS amount,"
        " now() - id * interval '1 second' AS updated_at"
        f" FROM generate_series(1, {rows}::bigint) AS id;"
        "ALTER TABLE orders ADD PRIMARY KEY (id)"
    )
    psql("VACUUM ANALYZE orders")


def measure_load(stage: Stage, **connection: str) -> Figures:
    create_orders(ROWS)
    copy_seconds = psql(f"\\copy orders TO '{stage.folder / 'orders.tsv'}'")
    os.sync()  # or the broker's first commits would wait for what was written so far
    command = [*stage.source(mode="xmin", **connection), "--once"]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as source:
        assert source.stdout
        output = source.stdout.read()
        _, status, usage = os.wait4(source.pid, 0)
    seconds = time.monotonic() - started
    if status or json.loads(output)["changed"] != ROWS:
        sys.exit("weir-source did not load every row")
    return {
        "seconds": seconds,
        "copy_seconds": copy_seconds,
        "times_copy": seconds / copy_seconds,
        "source_cpu_seconds": usage.ru_utime + usage.ru_stime,
        "source_peak_rss_bytes": usage.ru_maxrss * 1024,
    }


def await_bytes(subscriber: socket.socket, wanted: bytes) -> None:
    received = b""
    while wanted not in received:
        received += subscriber.recv(4096) or sys.exit("the broker closed the connection")


def measure_latency(stage: Stage) -> Figures:
    create_orders(1000)
    command = stage.source(mode="logical_replication", postgres=LIBPQ)
    latencies = []
    with socket.create_connection((HOST, stage.mqtt_port), 10) as subscriber, subprocess.Popen(
        command, stdout=subprocess.DEVNULL
    ) as source, subprocess.Popen(PSQL, stdin=subprocess.PIPE, bufsize=0) as writer:
        try:
            assert writer.stdin
            subscriber.sendall(b"\x10\x0c\0\x04MQTT\x04\x02\0\0\0\0")  # CONNECT
            subscriber.sendall(b"\x82\x0d\0\x01\0\x08orders/7\0")  # SUBSCRIBE
            await_bytes(subscriber, b'"id":7,')
            for number in range(UPDATES + 1):
                started = time.monotonic()
                writer.stdin.write(b"UPDATE orders SET status = '<%d>' WHERE id = 7;\n" % number)
                await_bytes(subscriber, b"<%d>" % number)
                latencies.append((time.monotonic() - started) * 1e6)
                time.sleep(0.005)
        finally:
            source.terminate()
    del latencies[0]  # which waited for the stream to open
    return {"latency_p50_us": statistics.median(latencies), "latency_max_us": max(latencies)}


def main(workload: str, build: str, folder: str) -> None:
    with reserved_port() as http_port, reserved_port() as mqtt_port:
        stage = Stage(Path(build), Path(folder), http_port, mqtt_port)
        listeners = [
            {"protocol": "mqtt", "address": f"{HOST}:{mqtt_port}"},
            {"protocol": "http", "address": f"{HOST}:{http_port}"},
        ]
        config = stage.folder / "weir.yaml"
        config.write_text(json.dumps({"listeners": listeners}))
        with serving([f"{build}/weir", "--config", str(config)], stage.folder, http_port):
            if workload == "source-latency":
                figures = measure_latency(stage)
            elif workload == "source-odbc":
                figures = measure_load(stage, odbc=ODBC)
            else:
                figures = measure_load(stage, postgres=LIBPQ)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
