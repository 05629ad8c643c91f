"""The comparisons as one HTML page, which has no script and loads nothing, or in short as one SVG."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from scheduler.analysis.evaluate import figures
from scheduler.analysis.evaluate.charts import COLOURS, add, bars, lines, sheet
from scheduler.analysis.evaluate.comparison import Comparison
from scheduler.analysis.evaluate.figures import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 1260px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere }
h2 { border-bottom: 1px solid #d8dee4; margin-top: 2em }
p { color: #59636e; max-width: 60em }
ul { list-style: none; padding: 0 }
.legend li { display: inline-block; margin-right: 1.5em }
.swatch { display: inline-block; width: .8em; height: .8em; margin-right: .4em }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .25em 0 .25em 2.5em; text-align: right; border-bottom: 1px solid #d8dee4 }
th:first-child { text-align: left; padding-left: 0; font-weight: normal }
.charts { display: flex; flex-wrap: wrap; gap: 1.5em 20px }
svg { max-width: 100%; height: auto }
"""
_TITLE = "Ballast: configurations compared"


def page(comparisons: Sequence[Comparison]) -> str:
    html = Element("html", lang="en")
    head, body = add(html, "head"), add(html, "body")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "meta", http_equiv="Content-Security-Policy", content="default-src 'none'; style-src 'unsafe-inline'")
    add(head, "title", _TITLE)
    SubElement(head, "style").text = _STYLE
    add(body, "h1", _TITLE)
    for comparison in comparisons:
        _section(add(body, "section"), comparison)
    return f"<!doctype html>\n{tostring(html, encoding='unicode', method='html')}\n"


def overview(comparisons: Sequence[Comparison]) -> str:
    rows = [(each.scenario.name, _bars(each, [_main_figure(each), figures.WAITING])) for each in comparisons]
    return sheet(_TITLE, rows)


def _main_figure(comparison: Comparison) -> Figure:
    measured = comparison.figures
    idle = [figure for figure in measured if figure.key.startswith(figures.IDLE)]
    return next(
        each for each in (*idle, figures.ON_OVERLOADED, figures.EXPOSED, figures.NODES_USED) if each in measured
    )


def _section(section: Element, comparison: Comparison) -> None:
    add(section, "h2", comparison.scenario.name)
    add(section, "p", comparison.summary)
    _legend(add(section, "ul"), comparison, explained=True)
    _table(add(add(section, "div", class_="table"), "table"), comparison)
    for note in comparison.notes:
        add(section, "p", f"Note: {note}")
    add(section, "h3", "By seed")
    add(
        section, "p", "A bar is the mean, and each dot is one seed. Stranded room is free, but too little for the pods."
    )
    shown = [figure for figure in comparison.figures if figure != figures.PLACED]
    add(section, "div", class_="charts").extend(_bars(comparison, shown))
    add(section, "h3", "As the pods arrive")
    add(section, "p", "A line is the mean, and its band reaches from the lowest seed to the highest.")
    _legend(add(section, "ul", class_="legend"), comparison, explained=False)
    followed = next(iter(comparison.runs.values()))[0].timeline[0]
    charts = [lines(figure.title, list(comparison.timelines(figure).values())) for figure in followed]
    add(section, "div", class_="charts").extend(charts)


def _bars(comparison: Comparison, shown: Sequence[Figure]) -> list[Element]:
    return [bars(figure.title, comparison.spreads(figure)) for figure in shown]


def _legend(legend: Element, comparison: Comparison, explained: bool) -> None:
    for place, candidate in enumerate(comparison.candidates):
        item = add(legend, "li")
        add(item, "span", class_="swatch", style=f"background: {COLOURS[place % len(COLOURS)]}")
        add(item, "b", candidate.name)
        if explained:
            add(item, "span", f": {candidate.about}")


def _table(table: Element, comparison: Comparison) -> None:
    header = add(table, "tr")
    for name in ("", *comparison.runs):
        add(header, "th", name, scope="col")
    for title, *cells in comparison.rows():
        row = add(table, "tr")
        add(row, "th", title, scope="row")
        for cell in cells:
            add(row, "td", cell)
