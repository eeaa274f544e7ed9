"""Presents the figures as Markdown."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean

from .figures import TARGETS, Figures, Race, Scaling, grouped, speed

Rows = list[list[str]]
Columns = dict[str, Callable[[Race], str]]


def render(figures: Figures) -> str:
    return "\n\n".join(paragraphs(figures))


def paragraphs(figures: Figures) -> Iterator[str]:
    devices = grouped(figures["twins"] + figures["auto"], "device")
    yield f"Measured on {', with '.join([figures['host'], *devices])}."
    if figures["twins"]:
        yield "## Against tuned CUDA"
        yield "Speed is the twin's time divided by the converted program's, so more is better."
        yield table(twin_rows(figures["twins"]))
    for size in ("small", "default"):
        if races := [race for race in figures["auto"] if race["size"] == size]:
            yield f"## `auto` against the CPU original, at the {size} size"
            yield "Speed is the original's time divided by the converted program's."
            yield table(auto_rows(races))
    if figures["translator"]:
        yield "## The translator"
        yield "The last three columns are the cost divided by that of a tenth of the input."
        yield table(translator_rows(figures["translator"]))
    if figures["failures"]:
        yield "## Failed, and left out above"
        yield "\n".join(f"- {' '.join(failure.split())}" for failure in figures["failures"])


def twin_rows(races: list[Race]) -> Rows:
    columns: Columns = {"ms": lambda race: milliseconds(race["seconds"]), "speed": speed_text}
    rows = race_rows(races, "twin", columns)
    speeds = [list(map(speed, group)) for group in grouped(races, "target").values()]
    for label, summaries in (
        ("geometric mean", map(geometric_mean, speeds)),
        ("minimum", map(min, speeds)),
    ):
        cells = [cell for summary in summaries for cell in ("", f"**{summary:.2f}**")]
        rows.append([f"**{label}**", "", *cells])
    return rows


def auto_rows(races: list[Race]) -> Rows:
    columns: Columns = {
        "ms": lambda race: milliseconds(race["seconds"]),
        "launches": lambda race: f"{race['launches']:,}",
        "speed": speed_text,
    }
    rows = race_rows(races, "original", columns)
    slowest = [min(group, key=speed) for group in grouped(races, "target").values()]
    cells = [cell for race in slowest for cell in ("", "", f"**{speed_text(race)}**")]
    return [*rows, ["**minimum**", "", *cells]]


def race_rows(races: list[Race], rival: str, columns: Columns) -> Rows:
    """A row for each program, with the columns once for each target."""
    targets = grouped(races, "target")
    heads = [f"{TARGETS[target]}, {column}" for target in targets for column in columns]
    rows = [["program", f"{rival}, ms", *heads]]
    for program, group in grouped(races, "program").items():
        by_target = {race["target"]: race for race in group}
        cells = [
            cell(by_target[target]) if target in by_target else "failed"
            for target in targets
            for cell in columns.values()
        ]
        rows.append([program, bound(group[0]) + milliseconds(group[0]["rival_seconds"]), *cells])
    return rows


def translator_rows(scalings: list[Scaling]) -> Rows:
    rows = [["input", "omp2gpu, s", "gcc, s", "peak MiB", "time", "CPU time", "memory"]]
    for scaling in scalings:
        whole, tenth = scaling["whole"], scaling["tenth"]
        rows.append(
            [
                scaling["input"],
                f"{whole['seconds']:.2f}",
                f"{scaling['gcc_seconds']:.2f}",
                f"{whole['peak_bytes'] / 2**20:.0f}",
                f"{whole['seconds'] / tenth['seconds']:.1f}",
                f"{whole['cpu_seconds'] / tenth['cpu_seconds']:.1f}",
                f"{whole['peak_bytes'] / tenth['peak_bytes']:.1f}",
            ]
        )
    return rows


def speed_text(race: Race) -> str:
    return f"{bound(race)}{speed(race):.{2 if speed(race) < 10 else 0}f}"


def bound(race: Race) -> str:
    return "at least " if race["rival_stopped"] else ""


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 1 if seconds < 1 else 0}f}"


def table(rows: Rows) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---|" + "---:|" * (len(rows[0]) - 1), *body])
