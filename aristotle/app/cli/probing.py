"""`probe`."""

import sys
from argparse import Namespace
from functools import partial
from itertools import groupby
from pathlib import Path

from aristotle.app.cli.output import print_json, print_paragraph, print_table
from aristotle.device.probing.picture import draw
from aristotle.device.probing.registry import PROBES, Probe
from aristotle.device.probing.session import ProbeReport, run_probes, stored_report
from aristotle.device.probing.sum_family import ReductionVariant, member_of
from aristotle.device.probing.sum_source import in_language, sum_source, usage
from aristotle.device.probing.wording import excerpt, heading, shown
from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.plotting import check_picture
from aristotle.store.probes import ProbeResult

_ONLY_IN_JSON = {"sum": ReductionVariant._fields, "gathering": ("family", "counts")}


def run_probe(options: Namespace) -> int:
    probes = _chosen(options.only or (["sum"] if options.source else []))
    if options.source and PROBES["sum"] not in probes:
        raise InputError("--source", "needs the sum probe; add sum to --only")
    if options.plot:
        check_picture(Path(options.plot), options.force)
    if options.platform is None:
        report = run_probes(probes, options.device, options.quick, options.timeout, partial(print, file=sys.stderr))
    elif options.device is not None or options.quick:
        raise InputError("--platform", "shows stored results and runs nothing, so leave out --device and --quick")
    else:
        report = stored_report(options.platform, probes)
    source = options.source and _best_sum(report, options.source)
    if options.format == "json":
        results = [result._asdict() for result in report.results]
        answer = {"platform": report.platform, "device": report.device._asdict(), "results": results}
        print_json(answer | ({"source": source} if source else {}))
    elif source:
        print(source, end="")
    else:
        _print_report(report, is_whole=bool(options.only))
    if options.plot:
        draw(report, Path(options.plot), options.force)
    return int(options.platform is None and any(result.status == "failed" for result in report.results))


def _chosen(lists: list[str]) -> list[Probe]:
    names = [name for names in lists for name in names.lower().replace(",", " ").split() or [names]]
    for name in names:
        if name not in PROBES:
            raise InputError("--only", f"there is no probe {quoted(name)}; {suggestion(name, PROBES)}")
    return [probe for probe in PROBES.values() if probe.name in names or not names]


def _best_sum(report: ProbeReport, language: str) -> str:
    for result in report.results:
        if (result.probe, result.variant, result.status) == ("sum", "best", "ok"):
            member = in_language(member_of(result.figures), language)
            state = "" if language == "opencl" else f" This {language.upper()} translation was not run."
            return usage(
                member, f"Tuned in OpenCL on {report.platform or quoted(report.device.name)}.{state}"
            ) + sum_source(member, language)
    notes = [result.note for result in report.results if (result.probe, result.status) == ("sum", "failed")]
    raise AristotleError(f"no sum kernel ran correctly: {'; '.join(notes)}")


def _print_report(report: ProbeReport, is_whole: bool) -> None:
    device, title = report.device, report.platform or "Not stored"
    print_paragraph(f"{title}: {device.name}, {device.compute_units} compute units, driver {device.driver}")
    for name, grouped in groupby(report.results, key=lambda result: result.probe):
        every = sorted(grouped, key=lambda result: result.status != "ok")
        results = every if is_whole else excerpt(every)
        print()
        print_paragraph(f"{name}{' (quick)' if results[0].is_quick else ''}: {PROBES[name].summary}")
        # Variants with other figures, such as the sum's energy, get headings of their own.
        for figures, rows in groupby(results, key=lambda result: list(result.figures) if result.status == "ok" else []):
            if figures:
                _print_figures(name, figures, list(rows))
            else:
                print_table([(row.variant, f"{row.status}: {row.note}") for row in rows], "  ")
        if len(results) < len(every):
            print(
                f"  Showing {len(results)} of {len(every)} variants, from lowest to highest; --only {name} lists all."
            )
    if report.platform and any((result.probe, result.variant) == ("sum", "best") for result in report.results):
        print(f"\nFor the fastest sum kernel's source: aristotle probe --platform {report.platform} --source opencl")


def _print_figures(probe: str, figures: list[str], rows: list[ProbeResult]) -> None:
    figures = [figure for figure in figures if figure not in _ONLY_IN_JSON.get(probe, ())]
    lines = [[row.variant, *(shown(figure, row.figures[figure]) for figure in figures), _remark(row)] for row in rows]
    print_table([["", *map(heading, figures), ""], *lines], "  ")


def _remark(row: ProbeResult) -> str:
    if (row.probe, row.variant) != ("sum", "best"):
        return row.note
    return f"{row.note}: " + ", ".join(f"{heading(part)} {row.figures.get(part)}" for part in ReductionVariant._fields)
