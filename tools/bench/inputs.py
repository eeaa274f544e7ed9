"""Writes inputs of a given size for the translator."""

import shutil
from pathlib import Path

from .process import CORPUS


def many_programs(folder: Path, size: int) -> None:
    """Copies of the same 100 files, so that ten times the files are ten times the work."""
    # Those with MPI need headers that gcc may not find.
    files = [file for file in sorted(CORPUS.glob("*/*.c")) if file.parent.name != "mpi"]
    for index in range(size):
        copy, place = divmod(index, 100)
        file = files[place * len(files) // 100]
        (folder / f"copy{copy}").mkdir(exist_ok=True)
        shutil.copyfile(file, folder / f"copy{copy}" / file.name)


SHAPES = {"1,000 programs from `corpus/`": many_programs}
