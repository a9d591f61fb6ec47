"""Formatting of probe results for tables and plots."""

from typing import Any

import numpy as np

from aristotle.device.probing.registry import PROBES
from aristotle.store.probes import ProbeResult

_EXCERPT_ROWS = 12


def excerpt(results: list[ProbeResult]) -> list[ProbeResult]:
    """Of a probe with many variants: some from the least of its chief figure to the most, and all that have none."""
    chief = PROBES[results[0].probe].plotted[0]
    ranked = [result for result in results if isinstance(result.figures.get(chief), int | float)]
    if len(ranked) <= _EXCERPT_ROWS:
        return results
    others = [result for result in results if not isinstance(result.figures.get(chief), int | float)]
    ranked.sort(key=lambda result: result.figures[chief])
    return [ranked[round(place)] for place in np.linspace(0, len(ranked) - 1, _EXCERPT_ROWS)] + others


def heading(figure: str) -> str:
    figure = figure.replace("slow_tenth", "90th percentile").replace("bytes_per_ns", "GB/s")
    return figure.replace("_per_", "/").replace("_", " ")


def shown(figure: str, value: Any) -> str:
    if isinstance(value, float) and figure.endswith("_share"):
        return f"{100 * value:,.1f}%"
    if isinstance(value, float) and abs(value) < 1000:
        return np.format_float_positional(value, precision=3, fractional=False, trim="-")
    return f"{value:,.0f}" if type(value) in (int, float) else str(value)
