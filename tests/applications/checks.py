"""Checks the rewrites of a kernel against its original, on a device and under Oclgrind."""

from aristotle.device.verify.backend import Backend
from aristotle.device.verify.preparing import make_job
from aristotle.device.verify.runner import Runner
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.unknowns import is_unknown
from tests.applications.oclgrind import complaints, touched
from tests.applications.suite import Case
from tests.applications.variants import Variant, one_line


def faults_in(variants: list[Variant], run_at: Case, backend: Backend | None, simulates: bool = True) -> list[str]:
    faults = [f"[{variant.name}] {variant.detail}" for variant in variants if variant.status == "error"]
    accepted = [variant for variant in variants if variant.text]
    try:
        if accepted and backend:
            faults += on_device(run_at.analysis(), accepted, backend)
        if accepted and simulates:
            faults += under_oclgrind(run_at.analysis(), accepted)
    except Exception as error:
        faults.append(f"cannot be checked: {one_line(error)}")
    return faults


def on_device(analysis: Analysis, variants: list[Variant], backend: Backend) -> list[str]:
    runner = Runner(make_job(analysis), backend)
    faults = [] if runner.is_telling else ["the original stores no finite number"]
    for variant in variants:
        try:
            comparison = runner.compare(runner.job.original.with_text(variant.text))
        except AristotleError as error:
            faults.append(f"[{variant.name}] {one_line(error)}")
            continue
        if not comparison.is_same:
            faults.append(f"[{variant.name}] {comparison.status}: {comparison.differences[0]}")
    return faults


def under_oclgrind(analysis: Analysis, variants: list[Variant]) -> list[str]:
    job = make_job(analysis)
    by_data = {access.region.name for access in analysis.trace.accesses if any(map(is_unknown, access.offset.names))}
    cuts = touched(job, by_data)
    texts = {"the original": job.original.source.text} | {variant.name: variant.text for variant in variants}
    return [f"[{name}] Oclgrind: {found}" for name, text in texts.items() for found in complaints(job, text, cuts)]
