"""What was measured, in the form that is saved as JSON. Every time is a median, in seconds."""

import re
from pathlib import Path
from typing import Literal, TypedDict

from .process import CORES

TARGETS = {"cuda": "CUDA", "opencl": "OpenCL"}


class Race(TypedDict):
    """A converted program beside a rival: its twin or its original."""

    program: str
    target: str
    size: str
    device: str
    launches: int
    seconds: float
    rival_seconds: float
    # A rival that was stopped would have needed at least `rival_seconds`.
    rival_stopped: bool


class Cost(TypedDict):
    seconds: float
    cpu_seconds: float
    peak_bytes: float


class Scaling(TypedDict):
    """The translator on one kind of input, and on a tenth of it."""

    input: str
    whole: Cost
    tenth: Cost
    gcc_seconds: float


class Figures(TypedDict):
    host: str
    twins: list[Race]
    auto: list[Race]
    translator: list[Scaling]
    failures: list[str]


def speed(race: Race) -> float:
    """Above 1, the converted program is the faster."""
    return race["rival_seconds"] / race["seconds"]


def grouped(
    races: list[Race], key: Literal["program", "target", "device"]
) -> dict[str, list[Race]]:
    groups: dict[str, list[Race]] = {}
    for race in races:
        groups.setdefault(race[key], []).append(race)
    return groups


def describe_host() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return f"{CORES} cores" + (f" of {model[1]}" if model and model[1] != "unknown" else "")
