"""Charts as SVG elements. ElementTree escapes all text, so no name can become markup."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from scheduler.analysis.evaluate.spread import Spread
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


def bars(
    title: str,
    spreads: Mapping[str, Spread],
    label: Callable[[Spread], str] = str,
    colours: Sequence[str] = COLOURS,
) -> Element:
    """A bar for each name's mean, and a dot for each of its values."""
    svg = _canvas(WIDTH, _TOP + _BAR_STEP * len(spreads), title)
    scale = (WIDTH - _NAME_WIDTH - _VALUE_WIDTH) / (max(max(each.values) for each in spreads.values()) or 1)
    for place, (name, spread) in enumerate(spreads.items()):
        y, colour = _TOP + _BAR_STEP * place, colours[place % len(colours)]
        add(add(svg, "text", _shortened(name, _NAME_LETTERS), y=y + 13, fill=_FAINT), "title", name)
        add(svg, "rect", x=_NAME_WIDTH, y=y, width=max(scale * spread.mean, 1.0), height=18, fill=colour)
        for value in spread.values if len(spread.values) > 1 else ():
            add(svg, "circle", cx=_NAME_WIDTH + scale * value, cy=y + 9, r=2.5, fill="#fff", stroke=_INK)
        add(svg, "text", label(spread), x=_NAME_WIDTH + scale * max(spread.values) + 8, y=y + 13)
    return svg


def lines(title: str, timelines: Sequence[Sequence[Spread]]) -> Element:
    """Each timeline's mean as the pods arrive, in a band from its lowest value to its highest."""
    bottom, right = _TOP + 6 + _PLOT_HEIGHT, _PLOT_LEFT + _PLOT_WIDTH
    svg = _canvas(WIDTH, bottom + 36, title)
    top = _round_up(max(max(step.values) for timeline in timelines for step in timeline))
    for share in (0, 0.5, 1):
        y = bottom - share * _PLOT_HEIGHT
        add(svg, "line", x1=_PLOT_LEFT, x2=right, y1=y, y2=y, stroke=_RULE)
        add(svg, "text", f"{share * top:,.10g}", x=_PLOT_LEFT - 6, y=y + 4, text_anchor="end", fill=_FAINT)
        x = _PLOT_LEFT + share * _PLOT_WIDTH
        add(svg, "text", f"{share:.0%}", x=x, y=bottom + 16, text_anchor="middle", fill=_FAINT)
    middle = (_PLOT_LEFT + right) / 2
    add(svg, "text", "of the pods have arrived", x=middle, y=bottom + 32, text_anchor="middle", fill=_FAINT)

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


def sheet(title: str, rows: Sequence[tuple[str, Sequence[Element]]]) -> str:
    """An SVG file. Each row is a heading, over charts side by side."""
    heading, gap = 30, 16
    heights = [heading + max(int(chart.attrib["height"]) for chart in charts) + gap for _, charts in rows]
    width = WIDTH * max(len(charts) for _, charts in rows)
    svg = _canvas(width + 2 * gap, sum(heights) + gap, title)
    svg.set("xmlns", "http://www.w3.org/2000/svg")
    svg.remove(svg[0])
    add(svg, "rect", width="100%", height="100%", fill="#fff")
    for place, (name, charts) in enumerate(rows):
        y = gap + sum(heights[:place])
        add(svg, "text", name, x=gap, y=y + 14, font_size=15, font_weight=600)
        add(svg, "line", x1=gap, x2=gap + width, y1=y + 22, y2=y + 22, stroke=_RULE)
        for column, chart in enumerate(charts):
            chart.attrib |= {"x": str(gap + column * WIDTH), "y": str(y + heading)}
            svg.append(chart)
    return tostring(svg, encoding="unicode") + "\n"
