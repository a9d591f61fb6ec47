"""How many kernels of thirty public projects are read and judged, with no options.

python -m benchmarks.corpus.modern FOLDER [--set development] [--causes]

`modern.toml` names the projects and their commits. FOLDER holds a checkout of each as OWNER+NAME. A kernel counts once,
however many files include it, by the best that any of them gives. One in a Python string that is not found does not
parse.
"""

import hashlib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

from aristotle.advisor.lint.folders import kernel_files
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.untiled import with_exact_baseline
from aristotle.children import usable_cores
from aristotle.errors import AristotleError
from aristotle.frontend.project.languages import kernel_names
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import Analysis, analyses, parsed
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.garbage import collect_rarely
from benchmarks import script_parser
from benchmarks.corpus.written_blocks import written_blocks

_MANIFEST = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SETS = ("test", "development", "fresh")


class KernelResult(NamedTuple):
    parses: bool = False
    has_verdict: bool = False
    is_advised: bool = False  # to keep, remove or change a tile that is a copy
    has_copy: bool = False
    uses_block: bool = False
    has_block: bool = False  # its file launches it with a constant one
    has_crashed: bool = False
    cause: str = ""
    unadvised: str = ""


def projects(wanted: str) -> Iterator[str]:
    if wanted == "fresh":
        yield from _MANIFEST[wanted]
        return
    for kind in (kind for key, kind in _MANIFEST.items() if key not in ("seed", "fresh")):
        ranked = sorted(kind, key=lambda name: hashlib.sha256(f"{_MANIFEST['seed']}:{name}".encode()).hexdigest())
        yield from ranked[:2] if wanted == "test" else ranked[2:]


def result_of(analysis: Analysis) -> KernelResult:
    if problem := first_problem(analysis.entry, analysis.unit):
        return KernelResult(cause=f"{problem.message} ({problem.span.where})")
    try:
        analysis.check_launch()
        prediction = analyse(with_exact_baseline(analysis), choose_platform("h100")[0]).prediction
        copies = [tile for tile in prediction.tiles if tile.role == "copy"]
    except AristotleError as error:
        return KernelResult(True, cause=str(error))
    except Exception as error:  # which is what this counts
        return KernelResult(True, has_crashed=True, cause=f"CRASH {error!r}")
    is_advised = bool(copies) and all(tile.advice != "unknown" for tile in copies)
    cause = prediction.reason if prediction.verdict == "unknown" else ""
    unadvised = "".join({tile.reason for tile in copies if tile.advice == "unknown"})
    return KernelResult(True, not cause, is_advised, bool(copies), cause=cause, unadvised=unadvised)


def file_results(path: Path) -> dict[tuple[str, str, int], KernelResult]:
    collect_rarely()
    found, text = {}, path.read_text(encoding="utf-8", errors="replace")
    blocks = written_blocks(text)
    try:
        for analysis in (one for each in read_source(path, Settings()).programs() for one in analyses(*parsed(each))):
            span = analysis.entry.function.name_span
            name, result = analysis.name.partition("<")[0], result_of(analysis)
            if result.parses and analysis.is_readable and (constant := blocks.get(name.rpartition("::")[2])):
                result = result._replace(uses_block=analysis.facts.group in constant, has_block=True)
            found[str(Path(span.path or path).resolve()), name, span.line] = result
        lost = KernelResult(cause="not found in its string")
    except AristotleError as error:
        lost = KernelResult(cause=str(error))
    except Exception as error:  # as above
        lost = KernelResult(has_crashed=True, cause=f"CRASH {error!r}")
    is_python = path.suffix == ".py"
    written = len(re.findall(r"\b(?:__global__|__kernel)\s+void\b", text)) if is_python else len(kernel_names(text))
    missing = written - len(found) if is_python or lost.cause != "not found in its string" else 0
    return found | {(str(path.resolve()), "?", number): lost for number in range(missing)}


def row(name: str, results: list[KernelResult]) -> str:
    counts = (sum(column) for column in list(zip(*results, strict=True))[:7])
    parses, verdicts, advised, copies, used, blocks, crashes = counts
    shares = f"{parses / len(results):.1%} | {verdicts / len(results):.1%}"
    return f"| {name} | {len(results)} | {shares} | {advised} of {copies} | {used} of {blocks} | {crashes} |"


def main(options) -> None:
    print(
        "| Project | Kernels | Parse | Verdict | Copies advised on | Constant block used | Crashes |",
        "|---" * 7 + "|",
        sep="\n",
    )
    everything: dict[tuple[str, str, int], KernelResult] = {}
    for name in (name for name in projects(options.set) if options.only in name):
        paths, own = kernel_files(options.folder / name.replace("/", "+"), print), {}
        for found in Parallel(usable_cores())(map(delayed(file_results), paths)):
            own |= {place: max(result, own.get(place, result)) for place, result in found.items()}
        print(row(name, list(own.values())) if own else f"| {name} | 0 |", flush=True)
        everything |= own
    print(row("All", list(everything.values())))
    causes = Counter(re.sub(r"'.*?'|`.*?`|\d+|\(.*|;.*", "", each.cause) for each in everything.values() if each.cause)
    print("", *(f"{count:4} {cause}" for cause, count in causes.most_common(12)), sep="\n")
    for (path, kernel, line), each in everything.items() if options.causes else ():
        misses_block = each.has_block and not each.uses_block
        print(f"{path}:{line}", kernel, each.parses, misses_block, each.unadvised, each.cause, sep="\t")


if __name__ == "__main__":
    from benchmarks.corpus import modern  # so that what goes to a worker is pickled under this module's name

    parser = script_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, default="test")
    parser.add_argument("--only", default="", metavar="TEXT", help="projects with this in their name")
    parser.add_argument("--causes", action="store_true", help="a line for each kernel")
    modern.main(parser.parse_args())
