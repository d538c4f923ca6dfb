"""A large store: what it costs in memory, and how soon it serves again after kill -9."""

import re
import socket
import struct
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Callable

from brokers import HOST
from workloads import Figures, RunFailed

COUNT = 1_000_000
SMALL_BACKLOG = 100
WINDOW = 10_000
PAYLOAD = b"x" * 64
CONNECT, PUBLISH_AT_QOS_1, SUBSCRIBE, RETAIN = 0x10, 0x32, 0x82, 0x01


def string(text: str) -> bytes:
    return struct.pack("!H", len(text)) + text.encode()


def packet(kind: int, body: bytes) -> bytes:
    """For a body of under 128 bytes."""
    return bytes([kind, len(body)]) + body


class Client:
    """MQTT 3.1.1, with a persistent session."""

    def __init__(self, port: int, name: str) -> None:
        self.socket = socket.create_connection((HOST, port), timeout=30)
        self.input = self.socket.makefile("rb")
        self.socket.sendall(packet(CONNECT, string("MQTT") + b"\4\0\0\0" + string(name)))
        self.receive()

    def read(self, count: int) -> bytes:
        data = self.input.read(count)
        if len(data) < count:
            raise RunFailed("the broker closed a connection")
        return data

    def receive(self) -> bytes:
        return self.read(self.read(2)[1])

    def expect_messages(self, count: int) -> None:
        if not all(self.receive().endswith(PAYLOAD) for _ in range(count)):
            raise RunFailed("a message came back changed")

    def subscribe(self, topic: str) -> "Client":
        self.socket.sendall(packet(SUBSCRIBE, b"\0\1" + string(topic) + b"\1"))
        self.receive()
        return self

    def publish(self, prefix: str, count: int, flags: int = 0) -> None:
        for first in range(0, count, WINDOW):
            numbers = range(first, min(first + WINDOW, count))
            heads = (string(f"{prefix}/{n}") + struct.pack("!H", n % WINDOW + 1) for n in numbers)
            burst = (packet(PUBLISH_AT_QOS_1 | flags, head + PAYLOAD) for head in heads)
            self.socket.sendall(b"".join(burst))
            self.read(4 * len(numbers))

    def leave(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)
        self.input.read()


def anonymous_bytes(pid: int) -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def measure(serve: Callable[[], AbstractContextManager[int]], port: int) -> Figures:
    figures = {}
    with serve() as pid:
        for name in ("huge", "small"):
            Client(port, name).subscribe(f"{name}/#").leave()
        feed = Client(port, "feed")
        before = anonymous_bytes(pid)
        for _ in range(SMALL_BACKLOG):
            feed.publish("huge", COUNT // SMALL_BACKLOG)
            feed.publish("small", 1)
        figures["offline_anonymous_bytes"] = float(anonymous_bytes(pid) - before)
        feed.publish("retained", COUNT, RETAIN)

    start = time.monotonic()
    with serve():
        Client(port, "reader").subscribe(f"retained/{COUNT - 1}").expect_messages(1)
        served = time.monotonic()
        Client(port, "small").expect_messages(SMALL_BACKLOG)
        figures["restart_seconds"] = served - start
        figures["resume_seconds"] = time.monotonic() - served
    return figures
