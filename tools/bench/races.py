"""Times converted programs beside their twins and their originals, by their own timers."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median

from .figures import TARGETS, Race
from .process import Failure, Stopped, log, run
from .programs import Builds, source

# An original is stopped when it has run this many times longer than the converted program.
PATIENCE = 3
ARGUMENTS = {"small": ["small"], "default": []}


@dataclass(frozen=True)
class Timing:
    output: str
    seconds: float
    process_seconds: float
    launches: int = 0
    device: str = ""


@dataclass
class Racer:
    builds: Builds
    device: str
    runs: int
    # Both comparisons at the default size use the same runs.
    converted: dict[tuple[str, str], Timing] = field(default_factory=dict)
    devices: dict[str, str] = field(default_factory=dict)

    def against_twin(self, name: str) -> Iterator[Race]:
        twin = middle([self.time("twin", name, "default") for _ in range(self.runs)])
        for target in self.builds.targets:
            ours = self.at_default_size(target, name)
            if not ours.launches:
                raise Failure(f"{target}/{name} launched no kernel")
            check_output(target, name, ours, twin)
            yield self.race(target, name, "default", ours, twin.seconds)

    def auto_small(self, name: str, runs: int) -> Iterator[Race]:
        """The runs take milliseconds, so they take turns to meet the same noise."""
        kinds = ["original", *self.builds.targets]
        rounds = [[self.time(kind, name, "small") for kind in kinds] for _ in range(runs)]
        original, *converted = (middle(list(timings)) for timings in zip(*rounds))
        for target, ours in zip(self.builds.targets, converted):
            check_output(target, name, ours, original)
            yield self.race(target, name, "small", ours, original.seconds)

    def auto_default(self, name: str, finish: bool) -> Iterator[Race]:
        converted = {target: self.at_default_size(target, name) for target in self.builds.targets}
        longest = max(ours.process_seconds for ours in converted.values())
        limit = 3600 if finish else PATIENCE * longest
        try:
            original = self.time("original", name, "default", limit=limit)
        except Stopped:
            # The converted program does all that the original does outside its timer.
            untimed = min(ours.process_seconds - ours.seconds for ours in converted.values())
            for target, ours in converted.items():
                yield self.race(target, name, "default", ours, limit - untimed, stopped=True)
            return
        for target, ours in converted.items():
            check_output(target, name, ours, original)
            yield self.race(target, name, "default", ours, original.seconds)

    def race(
        self, target: str, name: str, size: str, ours: Timing, rival: float, stopped: bool = False
    ) -> Race:
        log(f"{target}/{name}, {size} size: {ours.seconds:.4f} s against {rival:.4f} s")
        return Race(
            program=name,
            target=target,
            size=size,
            device=ours.device or self.idle_device(target, name),
            launches=ours.launches,
            seconds=ours.seconds,
            rival_seconds=rival,
            rival_stopped=stopped,
        )

    def idle_device(self, target: str, name: str) -> str:
        """A program that `auto` kept on the CPU proves nothing unless it had a device to use."""
        if target not in self.devices:
            self.devices[target] = self.time(target, name, "small", offload="always").device
        return self.devices[target]

    def at_default_size(self, target: str, name: str) -> Timing:
        if (target, name) not in self.converted:
            timings = [self.time(target, name, "default") for _ in range(self.runs)]
            self.converted[target, name] = middle(timings)
        return self.converted[target, name]

    def time(
        self, kind: str, name: str, size: str, offload: str = "auto", limit: float = 600
    ) -> Timing:
        stats_file = self.builds.folder / "stats.json"
        stats_file.unlink(missing_ok=True)
        variables = {
            "OMP2GPU_OFFLOAD": offload,
            "OMP2GPU_DEVICE": self.device,
            "OMP2GPU_STATS": str(stats_file),
        }
        finished = run([self.builds.path(kind, name), *ARGUMENTS[size]], variables, limit)
        seconds = re.search(r"^seconds: (\S+)", finished.stderr, re.MULTILINE)
        if not seconds:
            raise Failure(f"{kind}/{name} printed no time")
        timing = Timing(finished.stdout, float(seconds[1]), finished.wall_seconds)
        if kind not in TARGETS:
            return timing
        if not stats_file.exists():
            raise Failure(f"{kind}/{name} did not use the runtime")
        stats = json.loads(stats_file.read_text())
        if stats["host_fallbacks"]:
            warning = finished.stderr.partition("\n")[0]
            raise Failure(f"{kind}/{name} fell back to the CPU: {warning}")
        return replace(timing, launches=stats["launches"], device=stats["device"])


def middle(timings: list[Timing]) -> Timing:
    """The median times, with the rest from the run that used the device least."""
    return replace(
        min(timings, key=lambda timing: timing.launches),
        seconds=median(timing.seconds for timing in timings),
        process_seconds=median(timing.process_seconds for timing in timings),
    )


def check_output(target: str, name: str, ours: Timing, rival: Timing) -> None:
    stated = re.search(r"tolerance: (\S+)", source(name).read_text())
    tolerance = float(stated[1]) if stated else 1e-9
    words, wanted = ours.output.split(), rival.output.split()
    if len(words) != len(wanted) or not all(agree(*pair, tolerance) for pair in zip(words, wanted)):
        raise Failure(f"{target}/{name} printed {ours.output!r}, not {rival.output!r}")


def agree(word: str, wanted: str, tolerance: float) -> bool:
    try:
        return math.isclose(float(word), float(wanted), rel_tol=tolerance, abs_tol=1e-12)
    except ValueError:
        return word == wanted
