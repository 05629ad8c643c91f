"""Charts as SVG elements. ElementTree escapes all text, so no name can become markup."""

import math
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from scheduler.analysis.evaluate import figures
from scheduler.analysis.evaluate.comparison import Comparison
from scheduler.analysis.evaluate.figures import Figure
from scheduler.objects.text import printable

# Okabe and Ito's, which people with any colour vision can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#777777", "#b8a800")
WIDTH = 400
_INK, _FAINT, _RULE = "#1f2328", "#59636e", "#d8dee4"
_TOP, _BAR_STEP, _NAME_WIDTH, _VALUE_WIDTH, _NAME_LETTERS = 28, 26, 108, 104, 16
_PLOT_LEFT, _PLOT_WIDTH, _PLOT_HEIGHT = 52, 328, 130


def add(parent: Element, tag: str, text: str = "", **attributes: Any) -> Element:
    written = {key.strip("_").replace("_", "-"): _written(value) for key, value in attributes.items()}
    element = SubElement(parent, tag, written)
    element.text = printable(text)
    return element


def _written(value: Any) -> str:
    return f"{value:.1f}" if isinstance(value, float) else printable(str(value))


def _canvas(width: int, height: int, title: str) -> Element:
    style = {"font-family": "system-ui, sans-serif", "font-size": "12", "fill": _INK}
    size = {"viewBox": f"0 0 {width} {height}", "width": str(width), "height": str(height)}
    svg = Element("svg", {**size, **style, "role": "img", "aria-label": printable(title)})
    add(svg, "text", _shortened(title, 52), y=16, font_weight=600, font_size=13)
    return svg


def _shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


def bars(comparison: Comparison, figure: Figure) -> Element:
    """A bar for each configuration's mean, and a dot for each seed."""
    spreads = {name: comparison.spread(figure, name) for name in comparison.runs}
    svg = _canvas(WIDTH, _TOP + _BAR_STEP * len(spreads), figure.title)
    scale = (WIDTH - _NAME_WIDTH - _VALUE_WIDTH) / (max(max(each.values) for each in spreads.values()) or 1)
    for place, (name, spread) in enumerate(spreads.items()):
        y, colour = _TOP + _BAR_STEP * place, COLOURS[place % len(COLOURS)]
        add(add(svg, "text", _shortened(name, _NAME_LETTERS), y=y + 13, fill=_FAINT), "title", name)
        add(svg, "rect", x=_NAME_WIDTH, y=y, width=max(scale * spread.mean, 1.0), height=18, fill=colour)
        for value in spread.values:
            add(svg, "circle", cx=_NAME_WIDTH + scale * value, cy=y + 9, r=2.5, fill="#fff", stroke=_INK)
        add(svg, "text", str(spread), x=_NAME_WIDTH + scale * max(spread.values) + 8, y=y + 13)
    return svg


def lines(comparison: Comparison, figure: Figure) -> Element:
    """Each configuration's mean as the pods arrive, in a band from the lowest seed to the highest."""
    timelines = [comparison.timeline(figure, name) for name in comparison.runs]
    bottom, right = _TOP + 6 + _PLOT_HEIGHT, _PLOT_LEFT + _PLOT_WIDTH
    svg = _canvas(WIDTH, bottom + 36, figure.title)
    top = _round_up(max(max(step.values) for timeline in timelines for step in timeline))
    for share in (0, 0.5, 1):
        y = bottom - share * _PLOT_HEIGHT
        add(svg, "line", x1=_PLOT_LEFT, x2=right, y1=y, y2=y, stroke=_RULE)
        add(svg, "text", f"{share * top:,g}", x=_PLOT_LEFT - 6, y=y + 4, text_anchor="end", fill=_FAINT)
        x = _PLOT_LEFT + share * _PLOT_WIDTH
        add(svg, "text", f"{share:.0%}", x=x, y=bottom + 16, text_anchor="middle", fill=_FAINT)
    add(
        svg,
        "text",
        "of the pods have arrived",
        x=(_PLOT_LEFT + right) / 2,
        y=bottom + 32,
        text_anchor="middle",
        fill=_FAINT,
    )

    def points(values: list[float]) -> list[str]:
        xs = (_PLOT_LEFT + _PLOT_WIDTH * step / len(values) for step in range(1, len(values) + 1))
        return [f"{x:.1f},{bottom - _PLOT_HEIGHT * value / top:.1f}" for x, value in zip(xs, values, strict=True)]

    for place, timeline in reversed(list(enumerate(timelines))):
        colour = COLOURS[place % len(COLOURS)]
        low, high = (points([end(step.values) for step in timeline]) for end in (min, max))
        add(svg, "polygon", points=" ".join(low + high[::-1]), fill=colour, opacity="0.18")
        means = " ".join(points([step.mean for step in timeline]))
        add(svg, "polyline", points=means, fill="none", stroke=colour, stroke_width=2)
    return svg


def _round_up(value: float) -> float:
    power = 10 ** math.floor(math.log10(max(value, 1)))
    return float(next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= value))


def overview(comparisons: Sequence[Comparison]) -> str:
    """One SVG file, with the two main figures of each workload."""
    heading, gap = 30, 16
    row = heading + _TOP + _BAR_STEP * max(len(each.runs) for each in comparisons) + gap
    svg = _canvas(2 * WIDTH + 2 * gap, row * len(comparisons) + gap, "Configurations compared")
    svg.set("xmlns", "http://www.w3.org/2000/svg")
    svg.remove(svg[0])
    add(svg, "rect", width="100%", height="100%", fill="#fff")
    for place, comparison in enumerate(comparisons):
        y = gap + place * row
        add(svg, "text", comparison.scenario.name, x=gap, y=y + 14, font_size=15, font_weight=600)
        add(svg, "line", x1=gap, x2=gap + 2 * WIDTH, y1=y + 22, y2=y + 22, stroke=_RULE)
        for column, figure in enumerate((_main_figure(comparison), figures.WAITING)):
            panel = bars(comparison, figure)
            panel.attrib |= {"x": str(gap + column * WIDTH), "y": str(y + heading)}
            svg.append(panel)
    return tostring(svg, encoding="unicode") + "\n"


def _main_figure(comparison: Comparison) -> Figure:
    measured = comparison.figures
    idle = [figure for figure in measured if figure.key.startswith(figures.IDLE)]
    return next(
        each for each in (*idle, figures.ON_OVERLOADED, figures.EXPOSED, figures.NODES_USED) if each in measured
    )
