"""Builds the programs of corpus/bench: converted, as their twins, and as they are."""

import os
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .process import CORES, CORPUS, Command, log, run

BENCH = CORPUS / "bench"
TWIN_FLAGS = ["-O3", "-arch=native", "-Xcompiler", "-fopenmp"]
# The defaults of the generated makefile, so that both sides get the same host code.
ORIGINAL_FLAGS = ["-O2", "-fopenmp", "-pthread"]
ORIGINAL_FLAGS += ["-mcmodel=medium"] if platform.machine() == "x86_64" else []


def names() -> list[str]:
    return sorted(twin.stem for twin in BENCH.glob("*.cu"))


def source(name: str) -> Path:
    return BENCH / f"{name}.c"


@dataclass(frozen=True)
class Builds:
    folder: Path
    names: list[str]
    targets: list[str]

    def path(self, kind: str, name: str) -> Path:
        """The kind is a target, `twin` or `original`."""
        return self.folder / kind / name

    def make(self, tool: Path, twins: bool, originals: bool) -> None:
        if not twins and not originals:
            return
        log("building")
        commands = [self.convert(tool, target) for target in self.targets]
        commands += [self.twin_command(name) for name in self.names if twins]
        commands += [self.original_command(name) for name in self.names if originals]
        for kind in ("twin", "original"):
            (self.folder / kind).mkdir(exist_ok=True)
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(run, commands))

    def convert(self, tool: Path, target: str) -> Command:
        """Gives the build command. The programs share a folder, and so one build of the runtime."""
        output = self.folder / target
        # The twins are built with nvcc's default, which fuses.
        options = ["--to", target, "--fp", "fused"]
        run([tool, "convert", *map(source, self.names), *options, "-o", output])
        return ["make", f"-j{CORES}", "-C", output, "-f", "omp2gpu.mk"]

    def twin_command(self, name: str) -> Command:
        nvcc = os.environ.get("NVCC", "nvcc")
        # The toolkit from pip has its libraries where its nvcc does not look.
        libraries = Path(shutil.which(nvcc) or nvcc).parent.parent / "lib"
        flags = [*TWIN_FLAGS, f"-L{libraries}"]
        return [nvcc, *flags, BENCH / f"{name}.cu", "-o", self.path("twin", name)]

    def original_command(self, name: str) -> Command:
        return ["gcc", *ORIGINAL_FLAGS, source(name), "-o", self.path("original", name), "-lm"]
