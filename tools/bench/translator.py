"""Times the translator beside gcc's front end, and on a tenth of the input."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from .figures import Cost, Scaling
from .inputs import SHAPES
from .process import CORES, Finished, log, run


def measure(tool: Path, target: str, work: Path, runs: int) -> Iterator[Scaling]:
    for label, write in SHAPES.items():
        log(f"converting {label}")
        whole, tenth = work / write.__name__ / "whole", work / write.__name__ / "tenth"
        for folder, size in ((whole, 1000), (tenth, 100)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            write(folder, size)
        rounds = [
            (convert(tool, target, whole), convert(tool, target, tenth), check_syntax(whole))
            for _ in range(runs)
        ]
        of_whole, of_tenth, of_gcc = zip(*rounds)
        yield Scaling(
            input=label, whole=cost(of_whole), tenth=cost(of_tenth), gcc_seconds=median(of_gcc)
        )


def convert(tool: Path, target: str, folder: Path) -> Finished:
    output = folder.with_name(f"{folder.name}-converted")
    shutil.rmtree(output, ignore_errors=True)
    return run([tool, "convert", folder, "--to", target, "-o", output])


def check_syntax(folder: Path) -> float:
    """The wall time of one gcc for each core, with equal shares of the files."""
    files = sorted(folder.rglob("*.c"))
    gcc = ["gcc", "-fsyntax-only", "-fopenmp", "-std=gnu17", "-w"]
    shares = [files[core::CORES] for core in range(min(CORES, len(files)))]
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda share: run([*gcc, *share]), shares))
    return time.perf_counter() - start


def cost(runs: tuple[Finished, ...]) -> Cost:
    return Cost(
        seconds=median(each.wall_seconds for each in runs),
        cpu_seconds=median(each.cpu_seconds for each in runs),
        peak_bytes=median(each.peak_bytes for each in runs),
    )
