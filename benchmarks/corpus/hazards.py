"""How many seeded barrier faults LM301 and LM302 find in other people's kernels.

python -m benchmarks.corpus.hazards FOLDER [PROJECT ...]

benchmarks/README.md says what FOLDER holds. This needs Debian's oclgrind.

Of each kernel that has barriers and neither hint, up to three barriers are chosen by a seeded draw. Each is removed,
and each is put under a condition on the work-item's id. A removed barrier may be redundant, or order only global
memory, so an OpenCL fault counts as confirmed only if Oclgrind passes the kernel and then reports a race in local
memory, or divergence, with the fault in. The hints that the kernels have as they stand go to Oclgrind too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

from aristotle.advisor.lint.check import check
from aristotle.device.verify.job import VerifyJob
from aristotle.device.verify.preparing import make_job
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.source.analysis import Analysis, analyses
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.raw_strings import unwrapped
from aristotle.ir.trace import Barrier
from aristotle.ir.tree import Input, Span
from benchmarks import script_parser
from benchmarks.corpus.projects import PROJECTS, inputs, read
from tests.oclgrind import SECONDS, as_source, grind, tiny

HAZARDS = ("LM301", "LM302")
_MOST_BARRIERS = 3
_SECONDS_WHEN_CLEAN = 10
_CONDITIONS = ("{} == 0", "{} % 2 == 1", "{} < 2")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">].*', re.MULTILINE)
_BARRIER = re.compile(r"barrier ?\(|__syncthreads|sync ?\(")
_CALL = re.compile(rb"[\w:. ]*(barrier|sync\w*)\s*(\((?:[^()]|\([^()]*\))*\))?", re.IGNORECASE)
_REPORTS = {"data race at local": "race", "divergence": "divergence", "data race at global": "global race"}


class Fault(NamedTuple):
    kind: str
    place: str
    is_found: bool
    truth: str  # confirmed, harmless, global or untried
    cause: str


def flattened(given: Input) -> Input:
    """With the headers that hold barriers put in, so that a fault can be spliced into the one text."""
    folders, seen = list(given.include_folders), set()

    def inlined(text: str, folder: Path) -> str:
        def header(found: re.Match[str]) -> str:
            path = next((own.resolve() for f in (folder, *folders) if (own := Path(f, found[1])).is_file()), None)
            if path is None or not (_BARRIER.search(read(path)) or path.suffix in (".cu", ".cuh")):
                return found[0]
            if path in seen:
                return ""
            seen.add(path)
            folders.append(str(path.parent))
            return inlined(read(path), path.parent)

        return _INCLUDE.sub(header, text)

    parts = [*(read(Path(name)) for name in given.forced_includes), given.text]
    text = inlined("\n".join(unwrapped(part.encode()).decode() for part in parts), Path(given.path).parent)
    return given._replace(text=text, include_folders=tuple(dict.fromkeys(folders)), forced_includes=())


def hazards(given: Input, kernel: str) -> tuple[set[str], Analysis | None]:
    """The codes that fire, and the analysis if the kernel can be read."""
    checked = check(as_source(given, Settings(kernel=kernel, select=HAZARDS)))
    analysis = next((case.analysis for case in checked.cases if case.analysis.name == kernel), None)
    return {
        h.code for h in checked.hints if h.kernel == kernel
    }, analysis if analysis and analysis.is_readable else None


def reported(job: VerifyJob, text: str | None = None, seconds: float = SECONDS) -> set[str]:
    report = grind(job, "--data-races", "--max-errors", "5000", text=text, seconds=seconds)
    found = {name for words, name in _REPORTS.items() if words in report}
    return found | ({"stray access"} if "Invalid" in report else set())


def clean_job(analysis: Analysis) -> tuple[VerifyJob | None, set[str]]:
    """At a launch where Oclgrind runs it and finds nothing wrong with its barriers or its addresses."""
    with suppress(AristotleError):
        job = make_job(tiny(analysis, is_ragged=False), invents_indices=True)
        if (found := reported(job, seconds=_SECONDS_WHEN_CLEAN)) <= {"global race"}:
            return job, found
    return None, set()


def seeded(analysis: Analysis, spans: list[Span], random: Random) -> Iterator[Fault]:
    given = analysis.source.input
    job, before = clean_job(analysis) if given.language == "opencl" else (None, set())
    axis = next((axis for axis in range(3) if analysis.facts.group[axis] > 2), 0)
    id_ = f"get_local_id({axis})" if given.language == "opencl" else f"threadIdx.{'xyz'[axis]}"
    data = given.text.encode()
    for span in spans:
        call, test = data[span.start : span.end].decode(), random.choice(_CONDITIONS).format(id_)
        for kind, spliced in (("removed", "(void)0"), ("conditional", f"if ({test}) {call}; else (void)0")):
            text = (data[: span.start] + spliced.encode() + data[span.end :]).decode()
            codes, faulty = hazards(given._replace(text=text), analysis.name)
            if faulty is None:
                continue
            truth = "untried"
            if job:
                with suppress(AristotleError):
                    new = reported(job, text) - before
                    truth = "confirmed" if new & {"race", "divergence"} else "global" if new else "harmless"
            ordinal = [own.start for own in barrier_spans(analysis)].index(span.start) + 1
            place = f"{Path(given.path).name} {analysis.name} barrier {ordinal}"
            yield Fault(kind, place, bool(codes), truth, "" if codes else _cause(faulty, kind))


def barrier_spans(analysis: Analysis) -> list[Span]:
    """Of the calls that stand alone in the text, and not among other code inside a macro."""
    data = analysis.source.input.text.encode()
    spans = {e.node.span for e in analysis.trace.events if isinstance(e, Barrier) and e.scope == "group"}
    return sorted(span for span in spans if not span.path and _CALL.fullmatch(data[span.start : span.end]))


def _cause(faulty: Analysis, kind: str) -> str:
    """What keeps the rules from seeing it, as far as can be told."""
    if kind == "conditional":
        return "the rehearsal does not reach it"
    local = [region for region in faulty.trace.regions if region.storage == "local"]
    tiles = faulty.tiles.values()
    checks = {
        "it uses no local memory": not local,
        "a local array is used in a way that cannot be followed": any(own not in faulty.tiles for own in local),
        "a race is seen, but the assumed launch does not suit the array": any(
            any(True for _ in own.races()) and not faulty.fits(own) for own in tiles
        ),
        "a local array is volatile": any(t.type.is_volatile for t in faulty.trace.accesses if t.region in local),
        "data decides some local accesses": any(not step.is_sure for own in tiles for step in own.steps),
        "some local accesses do not run in the rehearsal": not all(map(faulty.sees_all, tiles)),
    }
    return next((cause for cause, holds in checks.items() if holds), "the rehearsal shows no race")


def standing(analysis: Analysis) -> str:
    """What Oclgrind says of a kernel that has a hint, at sizes that the group divides and at some that it does not."""
    found = []
    for is_ragged in (False, True):
        try:
            small = tiny(analysis, is_ragged)
            job = make_job(small, invents_indices=True)
            found.append(", ".join(sorted(reported(job))) or "nothing")
        except AristotleError as error:
            found.append(f"cannot run ({str(error)[:80]})")
    return "Oclgrind at whole sizes: {}; at ragged sizes: {}".format(*found)


def faults_of(given: Input, seen: set[object]) -> Iterator[Fault]:
    given = flattened(given)
    if not _BARRIER.search(given.text):
        return
    data = given.text.encode()
    for analysis in analyses(as_source(given), parse(given)):
        span = analysis.entry.function.span
        identity = data[span.start : span.end]
        if identity in seen or not analysis.is_readable or not (spans := barrier_spans(analysis)):
            continue
        seen.add(identity)
        if codes := hazards(given, analysis.name)[0]:
            verdict = standing(analysis) if given.language == "opencl" else "not run"
            print(f"{', '.join(sorted(codes))} as it stands: {given.path} {analysis.name}; {verdict}", flush=True)
            continue
        random = Random(analysis.name)
        yield from seeded(analysis, sorted(random.sample(spans, min(_MOST_BARRIERS, len(spans)))), random)


def _share(faults: list[Fault]) -> str:
    found = sum(fault.is_found for fault in faults)
    return f"{found} of {len(faults)} ({found / len(faults):.0%})" if faults else "none"


def main(root: str, *projects: str) -> None:
    seen: set[object] = set()
    rows: defaultdict[tuple[str, str], list[Fault]] = defaultdict(list)
    for project, _, given in inputs(Path(root), projects or PROJECTS):
        for fault in faults_of(given, seen):
            rows[project, fault.kind].append(fault)
            rows["all", fault.kind].append(fault)
            rows["all", "both"].append(fault)
            if fault.is_found == (fault.truth in ("harmless", "global")):
                outcome = "found" if fault.is_found else f"missed ({fault.cause})"
                print(f"{fault.kind}, {fault.truth}: {fault.place}: {outcome}", flush=True)
    print("\n| Project | Barrier | Found | Of those confirmed | Of those harmless or global |\n|---|---|---|---|---|")
    for (project, kind), faults in sorted(rows.items(), key=lambda row: row[0][0] == "all"):
        truths = (("confirmed",), ("harmless", "global"))
        shares = (_share([fault for fault in faults if fault.truth in own]) for own in truths)
        print(f"| {project} | {kind} | {_share(faults)} | {' | '.join(shares)} |")
    missed = Counter((own.kind, own.truth, own.cause) for own in rows["all", "both"] if not own.is_found)
    print("\nMissed:", *(f"{count:4} {', '.join(key)}" for key, count in missed.most_common()), sep="\n")


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("folder")
    parser.add_argument("projects", nargs="*")
    options = parser.parse_args()
    main(options.folder, *options.projects)
