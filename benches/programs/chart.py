#!/usr/bin/env python3
"""Draws compile speed against run speed as SVG, from figures that `measure.py --save` wrote.

Each engine is one point: its geometric means over the programs that every engine has both
figures for. Run speed is relative to Liftoff's.
"""

from __future__ import annotations

import argparse
import json
import sys
from math import ceil, floor, log10
from pathlib import Path
from statistics import geometric_mean

NAMES = {"updraft": "Updraft", "liftoff": "Liftoff", "winch": "Winch", "cranelift": "Cranelift"}
WIDTH, HEIGHT = 640, 380
LEFT, RIGHT, TOP, BOTTOM = 64, 610, 46, 322
SPEED_STEP = 0.5
INK, GRID, OURS, PEERS = "#24292f", "#d8dee4", "#0b69c7", "#6e7781"

# By mode, program and engine.
Figures = dict[str, dict[str, dict[str, float]]]


def summarize(figures: Figures) -> tuple[dict[str, tuple[float, float]], int]:
    """Each engine's compile rate and run speed, and how many programs they cover."""
    rates, times = figures.get("compile", {}), figures.get("run", {})
    measured = {name: rates[name].keys() & times[name].keys() for name in rates.keys() & times.keys()}
    engines = [engine for engine in NAMES if any(engine in have for have in measured.values())]
    programs = [name for name, have in measured.items() if have >= set(engines)]
    if not programs or "liftoff" not in engines:
        sys.exit("no program has compile and run figures for Liftoff and every other engine")
    points = {
        engine: (
            geometric_mean(rates[name][engine] for name in programs),
            geometric_mean(times[name]["liftoff"] / times[name][engine] for name in programs),
        )
        for engine in engines
    }
    return points, len(programs)


def text(x: float, y: float, content: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{content}</text>'


def draw(points: dict[str, tuple[float, float]], programs: int) -> str:
    low = floor(log10(min(rate for rate, _ in points.values())))
    high = max(low + 1, ceil(log10(1.5 * max(rate for rate, _ in points.values()))))
    steps = ceil(1.2 * max(speed for _, speed in points.values()) / SPEED_STEP)

    def x_of(rate: float) -> float:
        return LEFT + (RIGHT - LEFT) * (log10(rate) - low) / (high - low)

    def y_of(speed: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * speed / (steps * SPEED_STEP)

    title = f"Compile speed against run speed, on {programs} real programs"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}"',
        f' font-family="sans-serif" font-size="13" fill="{INK}"><title>{title}</title>',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 26, title, "start", 'font-size="15" font-weight="bold"'),
        text((LEFT + RIGHT) / 2, HEIGHT - 14, "compile speed, MB of code a second on one thread (log scale)"),
        text(-(TOP + BOTTOM) / 2, 20, "run speed (Liftoff = 1)", more='transform="rotate(-90)"'),
    ]
    for rate in (10.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x_of(rate):.1f} {TOP}V{BOTTOM}" stroke="{GRID}"/>')
        parts.append(text(x_of(rate), BOTTOM + 18, f"{rate:g}"))
    for speed in (step * SPEED_STEP for step in range(steps + 1)):
        parts.append(f'<path d="M{LEFT} {y_of(speed):.1f}H{RIGHT}" stroke="{GRID}"/>')
        parts.append(text(LEFT - 8, y_of(speed) + 4, f"{speed:g}", "end"))
    for engine, (rate, speed) in points.items():
        x, y, fill = x_of(rate), y_of(speed), f'fill="{OURS if engine == "updraft" else PEERS}"'
        parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="6" {fill}/>')
        parts.append(text(x, y - 12, NAMES[engine], more=f'{fill} font-weight="bold"'))
        parts.append(text(x, y + 21, f"{rate:.3g} MB/s, {speed:.2f}", more=f'{fill} font-size="11"'))
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="the JSON file of measure.py --save")
    print(draw(*summarize(json.loads(parser.parse_args().figures.read_text()))))


if __name__ == "__main__":
    main()
