"""Whether the addresses that Aristotle reads from source are those of a real run, work-item by work-item.

python -m benchmarks.corpus.addresses FOLDER [PROJECT ...]

benchmarks/README.md says what FOLDER holds. This needs g++ and
Debian's oclgrind, liboclgrind-dev and opencl-c-headers.

Each OpenCL kernel runs under Oclgrind at a tiny, ragged launch. tests/frontend/source/addresses.py says what is
compared.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from aristotle.frontend.source.analysis import analyses
from aristotle.frontend.syntax.parser import parse
from benchmarks import script_parser
from benchmarks.corpus.projects import PROJECTS, fresh_kernels, inputs
from tests.frontend.source.addresses import build_plugin, compare
from tests.oclgrind import as_source, tiny


def main(root: str, *projects: str) -> None:
    seen: set[tuple[str, int, str]] = set()
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    causes: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory() as folder:
        plugin = build_plugin(Path(folder))
        for project, path, given in inputs(Path(root), projects or PROJECTS):
            if given.language != "opencl":
                continue
            unit = parse(given)
            fresh = [id(entry) for entry in fresh_kernels(given, unit, seen)]
            for analysis in (own for own in analyses(as_source(given), unit) if id(own.entry) in fresh):
                result = compare(tiny(analysis, is_ragged=True) if analysis.is_readable else analysis, plugin)
                for name in (project, "all"):
                    counts[name][result.outcome] += 1
                if result.outcome == "mismatch":
                    print(f"{path.relative_to(Path(root).resolve())} {analysis.name}: {result.cause}", flush=True)
                elif result.cause:
                    if "Oclgrind" in result.cause:
                        print(f"{path.name} {analysis.name}: {result.cause}", file=sys.stderr)
                    causes[result.outcome, result.cause[:100]] += 1
    print("\n| Project | Description and trace equal | Trace equal | Mismatch | Skipped |\n|---|---|---|---|---|")
    for name in sorted(counts, key=lambda name: name == "all"):
        row = (counts[name][outcome] for outcome in ("description", "trace", "mismatch", "skipped"))
        print("|", " | ".join([name, *map(str, row)]), "|")
    print("", *(f"{count:4} {outcome}: {cause}" for (outcome, cause), count in causes.most_common()), sep="\n")


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("folder")
    parser.add_argument("projects", nargs="*")
    options = parser.parse_args()
    main(options.folder, *options.projects)
