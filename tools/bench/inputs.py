"""Writes inputs for the translator, in the shapes in which code grows."""

import shutil
from pathlib import Path
from string import Template

from .process import CORPUS

HEADER = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { int n; double *now, *next; } field;
extern double rate;
double *new_vector(int n);
double dot(int n, const double *x, const double *y);
static inline double limited(double x) { return fmin(fmax(x, -1.0), 1.0); }
"""

HELPERS = """
double rate = 0.25;

double *new_vector(int n) { return calloc(n, sizeof(double)); }

double dot(int n, const double *x, const double *y)
{
    double sum = 0.0;
#pragma omp parallel for reduction(+:sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}
"""

# A part has data of its own, and reads that of an earlier part.
PART = Template("""
const field *state_$other(void);
static field part_$own;

const field *state_$own(void) { return &part_$own; }

void start_$own(int n)
{
    part_$own.n = n;
    part_$own.now = new_vector(n);
    part_$own.next = new_vector(n);
    for (int i = 0; i < n; i++)
        part_$own.now[i] = sin(i + $own);
}

static void diffuse_$own(int n, const double *from, double *to)
{
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        to[i] = from[i] + rate * limited(from[i - 1] - 2 * from[i] + from[i + 1]);
    to[0] = to[n - 1] = 0.0;
}

double step_$own(void)
{
    const double *source = state_$other()->now;
    double *now = part_$own.now, *next = part_$own.next, most = 0.0;
    int i, n = part_$own.n;

    diffuse_$own(n, now, next);
#pragma omp parallel for
    for (i = 0; i < n; i++)
        next[i] += 0.01 * source[i];
#pragma omp parallel for reduction(max:most)
    for (i = 0; i < n; i++)
        most = fmax(most, fabs(next[i] - now[i]));
    part_$own.now = next;
    part_$own.next = now;
    if (most > 1.0)
        printf("part $own: %g in the middle\\n", next[n / 2]);
    return dot(n, next, next);
}
""")

MAIN = Template("""
$declarations
int main(void)
{
    double energy = 0.0;
$starts
    for (int step = 0; step < 10; step++) {
$steps
    }
    printf("%g\\n", energy);
    return 0;
}
""")


def many_programs(folder: Path, size: int) -> None:
    """Copies of the same 100 files, so that ten times the files are ten times the work."""
    # Those with MPI need headers that gcc may not find.
    files = [file for file in sorted(CORPUS.glob("*/*.c")) if file.parent.name != "mpi"]
    for index in range(size):
        copy, place = divmod(index, 100)
        file = files[place * len(files) // 100]
        (folder / f"copy{copy}").mkdir(exist_ok=True)
        shutil.copyfile(file, folder / f"copy{copy}" / file.name)


def one_program(folder: Path, size: int) -> None:
    (folder / "model.h").write_text(HEADER)
    for name, text in model(size - 2).items():
        (folder / f"{name}.c").write_text('#include "model.h"\n' + text)


def one_file(folder: Path, size: int) -> None:
    (folder / "main.c").write_text(HEADER + "".join(model(size).values()))


def model(parts: int) -> dict[str, str]:
    """The sources of a simulation with three loops in each part."""
    numbers = range(parts)
    texts = {f"part{own}": PART.substitute(own=own, other=own // 2) for own in numbers}
    main = MAIN.substitute(
        declarations="\n".join(
            f"void start_{it}(int n);\ndouble step_{it}(void);" for it in numbers
        ),
        starts="\n".join(f"    start_{it}(1000);" for it in numbers),
        steps="\n".join(f"        energy += step_{it}();" for it in numbers),
    )
    return {"helpers": HELPERS, **texts, "main": main}


SHAPES = {
    "1,000 programs from `corpus/`": many_programs,
    "one program of 1,000 files": one_program,
    "one file with 3,000 loops": one_file,
}
