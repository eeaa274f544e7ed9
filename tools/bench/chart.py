"""Draws the speed of each converted program, relative to its twin, as SVG."""

import math
from collections.abc import Iterator
from html import escape
from statistics import geometric_mean

from .figures import TARGETS, Race, grouped, speed
from .process import Failure

# Middle tones and no background, so that one file suits light and dark pages.
INK = "#7d8590"
COLOURS = {"cuda": "#2f81f7", "opencl": "#e0823d"}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 680, 136, 44, 58, 12, 10

# For each row of the chart, the speed with each target.
Speeds = dict[str, dict[str, float]]


def render(races: list[Race]) -> str:
    if not races:
        raise Failure("there are no figures of twins to draw")
    targets = grouped(races, "target")
    speeds = {
        program: {race["target"]: speed(race) for race in group}
        for program, group in grouped(races, "program").items()
    }
    speeds["geometric mean"] = {
        target: geometric_mean(map(speed, group)) for target, group in targets.items()
    }
    most = max(1.0, *map(speed, races))
    scale = (WIDTH - LEFT - RIGHT) / most
    pitch = BAR * len(targets) + GAP
    bottom = TOP + pitch * len(speeds)
    title = f"Speed relative to the CUDA twin, on {' and '.join(grouped(races, 'device'))}"
    size = f'width="{WIDTH}" height="{bottom + 24}" viewBox="0 0 {WIDTH} {bottom + 24}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img">',
        f"<title>{escape(title)}</title>",
        text(LEFT, 18, title, 'font-weight="bold"'),
        *legend(list(targets)),
        *grid(most, scale, bottom),
        *bars(speeds, list(targets), scale, pitch),
        rule(LEFT + scale, bottom, 'stroke-width="1.5"'),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def legend(targets: list[str]) -> Iterator[str]:
    for index, target in enumerate(targets):
        yield bar(LEFT + 90 * index, 31, BAR, target)
        yield text(LEFT + 90 * index + BAR + 5, 41, TARGETS[target])


def grid(most: float, scale: float, bottom: int) -> Iterator[str]:
    step = 0.25 if most < 2 else math.ceil(most / 8)
    for index in range(int(most / step) + 1):
        x = LEFT + index * step * scale
        yield rule(x, bottom, 'stroke-opacity="0.25"')
        yield text(x, bottom + 16, f"{index * step:g}", 'text-anchor="middle"')


def bars(speeds: Speeds, targets: list[str], scale: float, pitch: int) -> Iterator[str]:
    for row, (label, by_target) in enumerate(speeds.items()):
        top = TOP + row * pitch
        weight = ' font-weight="bold"' if row == len(speeds) - 1 else ""
        yield text(LEFT - 8, top + (pitch - GAP) / 2 + 4, label, f'text-anchor="end"{weight}')
        for target, value in by_target.items():
            y, end = top + BAR * targets.index(target), value * scale
            yield bar(LEFT, y, end, target)
            # A number that the line at 1 would cross goes behind it.
            x = LEFT + (scale if 0 < scale - end < 32 else end) + 5
            yield text(x, y + BAR - 2.5, f"{value:.2f}", f'font-size="11"{weight}')


def bar(x: float, y: float, width: float, target: str) -> str:
    size = f'width="{width:.1f}" height="{BAR - 1}"'
    return f'<rect x="{x}" y="{y}" {size} fill="{COLOURS[target]}"/>'


def rule(x: float, bottom: int, style: str) -> str:
    return f'<path d="M{x:.1f} {TOP - 6}V{bottom}" stroke="{INK}" {style}/>'


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}'.rstrip() + f">{escape(content)}</text>"
