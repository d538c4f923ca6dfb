"""How each broker is set up for a workload. Peers get their best settings."""

import json
import os
import pwd
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from workloads import Workload

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Site:
    """Where one run of a broker lives."""

    workload: Workload
    port: int
    data: Path
    cert: Path
    key: Path
    api_port: int


def descriptor_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[1]


def quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def weir_config(site: Site) -> list[str]:
    workload = site.workload
    lines = [
        f"data_dir: {quoted(site.data)}",
        "listeners:",
        f"  - protocol: {'http' if workload.websocket else 'mqtt'}",
        f"    address: {HOST}:{site.port}",
    ]
    if workload.tls:
        lines += [f"    tls: {{cert: {quoted(site.cert)}, key: {quoted(site.key)}}}"]
    if workload.table:
        lines += [f"  - {{protocol: http, address: '{HOST}:{site.api_port}'}}"]
    if workload.qos1:
        lines += [
            "limits: {receive_maximum: 65535}",
            "policies: [{name: lifted, queue: {max_in_flight: 65535}}]",
        ]
    if workload.thinned:
        lines += [
            "policies:",
            "  - name: thinned",
            f"    throttle: {{messages_per_second: {workload.thinned}}}",
            '    conflate: ["bench/#"]',
        ]
    return lines


def mosquitto_config(site: Site) -> list[str]:
    lines = [
        f"user {pwd.getpwuid(os.getuid()).pw_name}",
        "allow_anonymous true",
        "log_dest none",
        "sys_interval 0",
        "set_tcp_nodelay true",
        "max_queued_messages 0",
        "max_inflight_messages 0",
    ]
    if site.workload.websocket:
        # It will not start with WebSocket listeners alone.
        lines += ["listener 0 unused.sock"]
    lines += [f"listener {site.port} {HOST}", "socket_domain ipv4"]
    if site.workload.websocket:
        lines += ["protocol websockets"]
    if site.workload.tls:
        lines += [f"certfile {site.cert}", f"keyfile {site.key}"]
    return lines


def flashmq_config(site: Site) -> list[str]:
    tls = [f"fullchain {site.cert}", f"privkey {site.key}"]
    return [
        "thread_count 1",
        "allow_anonymous true",
        "log_level none",
        f"rlimit_nofile {descriptor_limit()}",
        "max_qos_msg_pending_per_client 65535",
        f"max_qos_bytes_pending_per_client {2**30}",
        f"client_max_write_buffer_size {2**30}",
        f"client_initial_buffer_size {1024 if site.workload.idle else 32768}",
        "listen {",
        f"protocol {'websockets' if site.workload.websocket else 'mqtt'}",
        "inet_protocol ip4",
        f"inet4_bind_address {HOST}",
        f"port {site.port}",
        "tcp_nodelay true",
        *(tls if site.workload.tls else []),
        "}",
    ]


def nats_config(site: Site) -> list[str]:
    lines = [
        f"listen: {HOST}:{site.port}",
        "max_pending: 1GB",
        'write_deadline: "60s"',
        "no_sys_acc: true",
    ]
    if site.workload.tls:
        files = f"cert_file: {quoted(site.cert)}, key_file: {quoted(site.key)}"
        lines += [f"tls: {{{files}, timeout: 30}}"]
    return lines


def redis_config(site: Site) -> list[str]:
    lines = [
        f"bind {HOST}",
        f"port {0 if site.workload.tls else site.port}",
        f"dir {quoted(site.data)}",
        'save ""',
        "loglevel warning",
        "maxclients 15000",
        "latency-tracking no",
        "client-output-buffer-limit pubsub 0 0 0",
    ]
    if site.workload.tls:
        lines += [
            f"tls-port {site.port}",
            f"tls-cert-file {quoted(site.cert)}",
            f"tls-key-file {quoted(site.key)}",
            "tls-auth-clients no",
        ]
    if site.workload.durable:
        lines += ["appendonly yes", "appendfsync always", "auto-aof-rewrite-percentage 0"]
    return lines


@dataclass(frozen=True)
class Broker:
    name: str
    title: str
    program: str
    config_flags: tuple[str, ...]
    config: Callable[[Site], list[str]]
    schemes: tuple[str, str] = ("mqtt", "mqtts")
    version_flag: str = "--version"

    def url(self, site: Site) -> str:
        scheme = "ws" if site.workload.websocket else self.schemes[site.workload.tls]
        return f"{scheme}://{HOST}:{site.port}"

    def command(self, program: str, config: Path, site: Site) -> list[str]:
        # Go collects less often if it may use more memory.
        spends_memory = self.name == "nats" and not site.workload.idle
        settings = ["env", "GOGC=400"] if spends_memory else []
        return [*settings, program, *self.config_flags, str(config)]

    def find(self, build: Path) -> str | None:
        if self is SQLITE:
            return sys.executable
        # Debian puts servers in /usr/sbin, which is not on a user's PATH.
        folders = [str(build)] if self.name == "weir" else os.get_exec_path()
        return shutil.which(self.program, path=os.pathsep.join([*folders, "/usr/sbin"]))

    def version(self, path: str) -> str:
        if self is SQLITE:
            return sqlite3.sqlite_version
        said = subprocess.run([path, self.version_flag], capture_output=True, text=True)
        match = re.search(r"\d+\.\d+\.\d+", said.stdout + said.stderr)
        return match[0] if match else "unknown"


REDIS_SCHEMES = ("redis", "rediss")

# It is no server: it runs in this process.
SQLITE = Broker("sqlite", "SQLite", "python3", (), lambda _: [])

BROKERS = (
    Broker("weir", "Weir", "weir", ("--config",), weir_config),
    Broker("mosquitto", "Mosquitto", "mosquitto", ("-c",), mosquitto_config, version_flag="-h"),
    Broker("flashmq", "FlashMQ", "flashmq", ("-c",), flashmq_config),
    Broker("nats", "NATS", "nats-server", ("-c",), nats_config, ("nats", "nats+tls")),
    Broker("valkey", "Valkey", "valkey-server", (), redis_config, REDIS_SCHEMES),
    Broker("redis", "Redis", "redis-server", (), redis_config, REDIS_SCHEMES),
    SQLITE,
)
