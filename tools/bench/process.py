"""Runs commands, and says what they cost."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "corpus"
CORES = len(os.sched_getaffinity(0))

Command = Sequence[str | Path]


class Failure(Exception):
    """Why a figure could not be measured."""


class Stopped(Failure):
    """The command ran past its limit."""


@dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(command: Command, variables: Mapping[str, str] = {}, limit: float = 600) -> Finished:
    """Runs a command that must succeed within `limit` seconds."""
    name = "/".join(Path(command[0]).parts[-2:])
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        start = time.perf_counter()
        try:
            environment = {**os.environ, **variables}
            child = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=environment)
        except OSError as error:
            raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
        cpu_seconds, peak_bytes = wait(child, limit)
        wall_seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        finished = Finished(stdout.read(), stderr.read(), wall_seconds, cpu_seconds, peak_bytes)
    if child.returncode == -signal.SIGKILL and wall_seconds >= limit:
        raise Stopped(f"{name} was stopped after {limit:.0f} s")
    if child.returncode != 0:
        raise Failure(
            f"{name} ended with status {child.returncode}: {finished.stderr[-2000:]}".strip()
        )
    return finished


def wait(child: subprocess.Popen[bytes], limit: float) -> tuple[float, int]:
    """The child's CPU time and peak memory, which `Popen.wait` would discard."""
    alarm = threading.Timer(limit, os.kill, (child.pid, signal.SIGKILL))
    alarm.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
    finally:
        alarm.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
