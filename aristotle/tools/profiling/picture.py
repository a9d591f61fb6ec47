"""The picture of a profile: for each variant, occupancy over time, each unit over time, and each unit's load."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from aristotle.ir.vocabulary import Vocabulary
from aristotle.plotting import BLUE, GREY, ORANGE, picture
from aristotle.tools.profiling.findings import duration
from aristotle.tools.profiling.recording import Recording
from aristotle.tools.profiling.summary import Summary, scales

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_SLICES = 500
_COLUMN_INCHES = 6.6
_LINE_CHARACTERS = 88


def draw(recording: Recording, summaries: list[Summary], path: Path, force: bool) -> None:
    """The variants share their scales."""
    longest_ns, most = scales(summaries)
    captions = [
        "\n".join(fill(finding.message, _LINE_CHARACTERS) for finding in summary.findings) or "Nothing found."
        for summary in summaries
    ]
    lines = max(caption.count("\n") for caption in captions)
    with picture(path, _COLUMN_INCHES * len(summaries), 5.4 + 0.16 * lines, force) as figure:
        figure.suptitle(fill(f"{recording.kernel} on {recording.device}", 70 * len(summaries)), fontsize=11)
        columns = figure.subfigures(1, len(summaries), squeeze=False)[0]
        for column, summary, caption in zip(columns, summaries, captions, strict=True):
            _column(column, summary, longest_ns, most, recording.words)
            padding = "\n " * (lines - caption.count("\n"))
            column.supxlabel(caption + padding, x=0.02, horizontalalignment="left", fontsize=9)


def _column(figure: "SubFigure", summary: Summary, longest_ns: int, most: int, words: Vocabulary) -> None:
    from matplotlib.ticker import MaxNLocator

    timeline, variant = summary.timeline, summary.variant
    scale, name = (1e6, "ms") if longest_ns >= 1e6 else (1e3, "µs")
    levels, span = timeline.levels(_SLICES), timeline.span_ns / scale
    grid = figure.add_gridspec(2, 2, width_ratios=(6, 1), height_ratios=(2, 3))
    total, key = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[0, 1])
    units = figure.add_subplot(grid[1, 0], sharex=total)
    load = figure.add_subplot(grid[1, 1], sharey=units)

    title = f"{variant.name}: {duration(variant.time_us * 1000)}, and {summary.overhead:+z.1%} when instrumented"
    total.stairs(levels.mean(axis=0), np.linspace(0, span, _SLICES + 1), fill=True, color=BLUE)
    total.set(ylabel=f"resident {words.group}s (mean)", xlim=(0, longest_ns / scale), ylim=(0, most * 1.18))
    total.set_title(title, fontsize=10, loc="left")
    total.tick_params(labelbottom=False)
    if summary.fitting:
        total.axhline(summary.fitting, color=GREY, linestyle="--", linewidth=1)
        total.text(longest_ns / scale / 2, summary.fitting, f"{summary.fitting} fit", color=GREY, va="bottom")
    for finding in summary.findings:
        if finding.during_ns:
            start, end = (time / scale for time in finding.during_ns)
            total.axvspan(start, end, color=ORANGE, alpha=0.15, linewidth=0, zorder=0)
            at, side = (end, "right") if start else (0, "left")
            total.text(at, most * 1.16, f" {finding.kind.replace('_', '-')} ", color=ORANGE, ha=side, va="top")

    # Any group at all must stand out from none.
    shown = np.ma.masked_less(levels, 1e-6)
    extent = 0, span, timeline.units - 0.5, -0.5
    image = units.imshow(shown, "viridis_r", aspect="auto", interpolation="nearest", vmin=0, vmax=most, extent=extent)
    units.set(xlabel=f"time ({name})", ylabel=words.compute_unit, xlim=(0, longest_ns / scale))
    key.set_axis_off()
    bar = figure.colorbar(image, key.inset_axes((0, 0, 0.22, 1)), label=f"resident {words.group}s")
    for axis in (total.yaxis, units.yaxis, bar.ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))

    busy = np.zeros(timeline.units)
    busy[timeline.used] = 100 * timeline.busy_ns / timeline.span_ns
    load.stairs(busy, np.arange(timeline.units + 1) - 0.5, orientation="horizontal", fill=True, color=BLUE)
    load.set(xlabel="busy (%)", xlim=(0, 100), xticks=(0, 100), ylim=extent[2:])
    load.tick_params(labelleft=False)
