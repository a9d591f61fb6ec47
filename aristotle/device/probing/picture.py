"""The probes' chief figures, as one panel of bars each."""

from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from aristotle.device.probing.registry import PROBES
from aristotle.device.probing.session import ProbeReport
from aristotle.device.probing.wording import excerpt, heading, shown
from aristotle.plotting import BLUE, GREY, ORANGE, picture
from aristotle.store.probes import ProbeResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = 3
_WIDEST_LINEAR_RANGE = 100


def draw(report: ProbeReport, path: Path, force: bool) -> None:
    panels = [
        (probe.name, figure, excerpt(rows))
        for probe in PROBES.values()
        for figure in probe.plotted
        if (rows := [r for r in report.results if r.probe == probe.name and (figure in r.figures or r.status != "ok")])
    ]
    columns = max(1, min(_COLUMNS, len(panels)))
    lines = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    heights = [1.0 + 0.22 * max(len(rows) for *_, rows in line) for line in lines] or [1.0]
    with picture(path, max(7, 5 * columns), sum(heights) + 0.4, force) as canvas:
        canvas.suptitle(report.device.name)
        grid = canvas.add_gridspec(len(heights), columns, height_ratios=heights)
        for number, (name, figure, rows) in enumerate(panels):
            _panel(canvas.add_subplot(grid[divmod(number, columns)]), name, figure, rows)


def _panel(axes: "Axes", name: str, figure: str, rows: list[ProbeResult]) -> None:
    measured = {
        place: value
        for place, row in enumerate(rows)
        if isinstance(value := row.figures.get(figure), int | float) and value > 0
    }
    places, values = list(measured), list(measured.values())
    # A bar's length means nothing on a logarithmic axis.
    if values and max(values) > _WIDEST_LINEAR_RANGE * min(values):
        axes.set_xscale("log")
        axes.scatter(values, places, color=BLUE)
    else:
        axes.barh(places, values, color=BLUE, height=0.6)
    for place, row in enumerate(rows):
        if place in measured:
            spot = (measured[place], place)
            axes.annotate(shown(figure, spot[0]), spot, (6, 0), textcoords="offset points", va="center", fontsize=9)
        else:
            colour = ORANGE if row.status == "failed" else GREY
            text = shown(figure, row.figures[figure]) if row.status == "ok" else row.status
            axes.text(0.02, place, text, transform=axes.get_yaxis_transform(), va="center", color=colour)
    # The values stand beside the marks.
    axes.tick_params(axis="x", which="both", bottom=False, labelbottom=False)
    axes.margins(x=0.2)
    if figure.endswith("_share"):
        axes.set_xlim(0, 1.2)
    axes.set_yticks(range(len(rows)), [shorten(row.variant, 42, placeholder=" ...") for row in rows], fontsize=9)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    scale = " (log)" if axes.get_xscale() == "log" else ""
    axes.set_title(f"{name}: {heading(figure)}" + scale, loc="left", fontsize=10)
