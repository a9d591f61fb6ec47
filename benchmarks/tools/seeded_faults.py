"""Whether the proof of staging rejects every seeded fault that changes a result.

python -m benchmarks.tools.seeded_faults [--faults 400] [--first-seed 0] [--keep FOLDER] [--tune]

Each seed draws an application at one of its tiny launches, or a random kernel, and stages some of its arrays with one
of four recipes. If that draft is proved, it gets several faults, one at a time, and the proof is asked again with the
draft's own certificate. tests/transform/proofs/faults.py has the kinds. Faults that do not compile are not counted.

Each fault that the proof accepts is run against the original under Oclgrind, at the planned sizes and others, with
boundary arguments, offsets, other groups and overlapping arrays. A difference, stray access, race, divergence or
overflow there is a hole in the proof, and the exit status is then 1. So is one in a draft with no fault, which
then gets none. A share of the rejected faults is run too.

It needs Linux, g++, and Debian's oclgrind and liboclgrind-dev.
"""

import sys
from collections import Counter, defaultdict
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from aristotle.garbage import collect_rarely
from benchmarks import script_parser
from tests.applications.suite import suite_cases
from tests.random_kernels.checking import RewriteChecker, SeedReport
from tests.random_kernels.drivers import build_watch_plugin
from tests.transform.proofs.seeding import proved_draft, proved_tuning
from tests.transform.proofs.subjects import application_subject, random_subject

_COLUMNS = ("seeded", "rejected", "of them run", "and wrong", "accepted", "holes")


def main(options, checker: RewriteChecker) -> bool:
    """Whether no hole was found."""
    cases, rows, total, features, report = (
        suite_cases("tiny"),
        defaultdict(Counter),
        Counter(),
        Counter(),
        SeedReport(0),
    )
    for seed in count(options.first_seed):
        if total["seeded"] >= options.faults:
            break
        random = Random(f"faults {seed}")
        is_random = options.tune or seed % 2
        subject = random_subject(seed) if is_random else application_subject(random.choice(cases), seed)
        if not (draft := proved_tuning(seed) if options.tune else subject and proved_draft(subject, random)):
            continue
        if failure := draft.failure(draft.text, checker, report):
            print(f"Seed {seed}, {subject.name}, with no fault: {failure.kind} at {failure.trial}\n{failure.detail}")
            total["failing drafts"] += 1
            continue
        features.update(["in all", "from random kernels" if is_random else "from applications"])
        features.update(f"with {feature}" for feature in draft.features)
        for number, fault in enumerate(islice(draft.faults(random), options.per_draft)):
            is_run = not fault.refusal or Random(f"runs {seed} {number}").random() < options.share_run
            failure = is_run and draft.failure(fault.text, checker, report)
            found = ("rejected", is_run and "of them run") if fault.refusal else ("accepted",)
            for tally in (rows[fault.kind], total):
                tally.update(filter(None, ("seeded", *found, failure and ("and wrong" if fault.refusal else "holes"))))
            if failure and not fault.refusal:
                print(f"Seed {seed}, {subject.name}, {fault.kind}: {failure.kind} at {failure.trial}", flush=True)
            if options.keep and not fault.refusal:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{seed}.cl").write_text(draft.text, encoding="utf-8")
                (options.keep / f"{seed}-{number}.cl").write_text(fault.text, encoding="utf-8")
    print("Proved drafts:", ", ".join(f"{number} {feature}" for feature, number in features.most_common()))
    runs, staged = report.counts["runs under Oclgrind"], report.counts["of them on the staged path"]
    print(f"{runs:,} runs under Oclgrind, {staged:,} of them on the staged path\n")
    print(f"{'Fault':28}", *(f"{column:>11}" for column in _COLUMNS))
    for kind, row in (*sorted(rows.items()), ("all", total)):
        print(f"{kind:28}", *(f"{row[column]:11}" for column in _COLUMNS))
    return not (total["holes"] or total["failing drafts"])


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("--faults", type=int, default=400, help="start no draft once there are this many")
    parser.add_argument("--tune", action="store_true", help="the proof of tuning instead, on random kernels alone")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--per-draft", type=int, default=8, help="faults, each of another kind")
    parser.add_argument("--share-run", type=float, default=0.25, help="of the rejected faults")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the accepted faults and their drafts")
    arguments = parser.parse_args()
    collect_rarely()
    with TemporaryDirectory() as name, closing(RewriteChecker(Path(name), build_watch_plugin(Path(name)))) as opened:
        is_sound = main(arguments, opened)
    sys.exit(not is_sound)
