"""Every error that `lint` gives on ten public projects with no options, and a seeded sample of its warnings.

python -m benchmarks.corpus.real_hints FOLDER [--set development] [--sample 60] [--seed 0]

FOLDER is as for `modern.py`. Whether a hint is real has to be judged from the source; `real_hints.csv` has such labels.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks import script_parser
from benchmarks.corpus.modern import SETS, projects


def hints_of(folder: Path, project: str) -> list[dict]:
    command = [sys.executable, "-m", "aristotle", "lint", project.replace("/", "+"), "--format", "json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, default="test")
    parser.add_argument("--sample", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    hints = [hint for project in projects(options.set) for hint in hints_of(options.folder, project)]
    errors, warnings = ([hint for hint in hints if hint["severity"] == kind] for kind in ("error", "warning"))
    for hint in (*errors, *Random(options.seed).sample(warnings, min(options.sample, len(warnings)))):
        print(hint["severity"], hint["code"], f"{hint['path']}:{hint['line']}", hint["message"], sep="\t")
    counts = Counter((hint["severity"], hint["code"]) for hint in (*errors, *warnings))
    print("", *(f"{count:4} {' '.join(kind)}" for kind, count in sorted(counts.items())), sep="\n")
