"""One measurement: a fresh broker on one core, and weir-load on another."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Iterator

import restart
import tables
from brokers import HOST, SQLITE, Broker, Site
from workloads import Figures, RunFailed, Workload

START_SECONDS = 10
SPARE_SECONDS = 120  # for a run to connect and to drain


@contextmanager
def reserved_port() -> Iterator[int]:
    """A server can listen on it, but the system gives it to nobody who asks for a free one."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        for sharing in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):  # servers set one or the other
            holder.setsockopt(socket.SOL_SOCKET, sharing, 1)
        yield holder.getsockname()[1]


def pinned(cpus: list[int], command: list[str]) -> list[str]:
    """The command keeps to these cores, and ends if this program is killed."""
    pin = ["taskset", "--cpu-list", ",".join(map(str, cpus))]
    return ["setpriv", "--pdeathsig", "KILL", *pin, *command]


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def wait_until_listening(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.005)
    raise RunFailed(f"did not start: {last_line(log.read_text(errors='replace'))}")


@contextmanager
def serving(command: list[str], folder: Path, port: int) -> Iterator[int]:
    """Gives the pid of a server that is listening."""
    log = folder / "log"
    with log.open("wb") as output, subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
    ) as server:
        try:
            wait_until_listening(server, port, log)
            yield server.pid
        finally:
            server.kill()


class Rig:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.generator = build / "weir-load"
        self.scratch = scratch
        self.cpus = sorted(os.sched_getaffinity(0))[-2:]
        self.cert = scratch / "server.pem"
        self.key = scratch / "server.key"
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
            f" -subj /CN=bench -addext subjectAltName=IP:{HOST}"
        ).split()
        files = ["-out", str(self.cert), "-keyout", str(self.key)]
        subprocess.run(request + files, check=True, capture_output=True)

    def cpus_for(self, workload: Workload, side: int) -> list[int]:
        return self.cpus if workload.durable else [self.cpus[side]]

    def generate(self, workload: Workload, flags: list[str]) -> Figures:
        command = [str(self.generator), "bench", workload.name, "--json"]
        command += ["--ca", str(self.cert), "--seconds", str(workload.seconds), *flags]
        try:
            run = subprocess.run(
                pinned(self.cpus_for(workload, 0), command),
                capture_output=True,
                text=True,
                timeout=2 * workload.seconds + SPARE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise RunFailed("the run did not end") from None
        if run.returncode:
            raise RunFailed(run.stderr.strip() or f"weir-load gave {run.returncode}")
        figures: Figures = json.loads(run.stdout)
        del figures["workload"]
        for target in workload.targets:
            if target.metric.key not in figures:
                raise RunFailed(f"with these flags, a run has no {target.metric.key}")
        return figures

    def drive(self, broker: Broker, site: Site, flags: list[str]) -> Figures:
        if not site.workload.table:
            return self.generate(site.workload, flags)
        latency = replace(site.workload, name="latency", targets=())
        try:
            return tables.measure(broker.name, site, lambda: self.generate(latency, flags))
        except OSError as failure:
            raise RunFailed(str(failure)) from None

    def measure_source(self, workload: Workload) -> Figures:
        tools = Path(__file__).resolve().parent.parent
        command = [str(tools / "source/with-databases"), "postgres", sys.executable, "-B"]
        command += [str(tools / "bench/sources.py"), workload.name, str(self.generator.parent)]
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            run = subprocess.run(
                pinned(self.cpus, [*command, folder]), capture_output=True, text=True
            )
        if run.returncode:
            raise RunFailed(last_line(run.stderr))
        figures: Figures = json.loads(run.stdout)
        return figures

    def measure(
        self, broker: Broker, program: str, workload: Workload, flags: list[str]
    ) -> Figures:
        if workload.sourced:
            return self.measure_source(workload)
        if broker is SQLITE:
            return tables.scan_sqlite()
        with (
            tempfile.TemporaryDirectory(dir=self.scratch) as name,
            reserved_port() as port,
            reserved_port() as api_port,
        ):
            folder = Path(name)
            site = Site(workload, port, folder / "data", self.cert, self.key, api_port)
            site.data.mkdir(mode=0o700)
            config = folder / "config"
            config.write_text("\n".join(broker.config(site)) + "\n")
            command = broker.command(program, config, site)
            command = pinned(self.cpus_for(workload, -1), command)
            if workload.restarts:
                return restart.measure(lambda: serving(command, folder, port), port)
            with serving(command, folder, port) as pid:
                target = ["--url", broker.url(site), "--pid", str(pid)]
                figures = self.drive(broker, site, target + flags)
            if workload.durable and not any(site.data.iterdir()):
                raise RunFailed("it acknowledged messages but wrote nothing to disk")
            return figures
