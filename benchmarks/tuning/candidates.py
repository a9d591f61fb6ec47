"""Times the candidates of `aristotle tune` for the suite and for PolyBench-ACC.

python -m benchmarks.tuning.candidates OUT.csv --set test [--polybench FOLDER] [--leading 40] [--seconds 240]

It needs an OpenCL device, and for the CUDA kernels the `cuda` extra. The kernels take turns, each with its next batch
of candidates, so a run that is cut short has covered them evenly. The order is the model's, within each kind: at the
caller's launch or free, with local memory or without. Outputs are compared with the original's on the device.
"""

from collections import Counter
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.rewriting.proving import result_of
from aristotle.advisor.rewriting.tuning import Tuner
from aristotle.device.measure.devices import choose_device
from aristotle.device.variants.timing import VariantBatch, timed_batches, tuned_programs
from aristotle.device.verify.preparing import make_job
from benchmarks import script_parser
from benchmarks.tuning.running import compact, read_rows, row_writer
from benchmarks.tuning.suite import tuning_cases
from tests.applications.suite import Case

COLUMNS = ("kernel", "tuning", "status", "us", "given_us", "registers", "spilled_bytes")
REWRITE = "rewrite"  # in place of a tuning, for what `rewrite` writes. The kernel as given has null.
_BATCH = 32
_rows = cache(read_rows)


@cache
def _prepared(name: str, polybench: Path | None, platform: str, timed: Path | None):
    analysis = next(case for case in tuning_cases(polybench) if case.name == name).analysis()
    tuner, kinds = Tuner(analysis, choose_platform(platform)[0], is_free=True), {}
    done = {row["tuning"] for row in _rows(timed) if row["kernel"] == name} if timed else ()
    for candidate in tuner.ranking.modelled if tuner.ranking else ():
        if compact(candidate.tuning) not in done:
            kinds.setdefault(candidate.tuning.kind, []).append(candidate.tuning)
    return tuner, make_job(analysis, invents_indices=True), list(filter(None, chain(*zip_longest(*kinds.values()))))


class CandidateBatch(NamedTuple):
    case: Case
    polybench: Path | None
    platform: str
    first: int
    timed: Path | None

    def __call__(self) -> VariantBatch | None:
        tuner, job, tunings = _prepared(self.case.name, self.polybench, self.platform, self.timed)
        chosen, limit = tunings[self.first : self.first + _BATCH], tuner.platform_model.platform.device.local_bytes
        programs = dict(tuned_programs(tuner.analysis, job.original, chosen, limit))
        if not (self.first or self.timed) and (rewritten := result_of(tuner.first_proved([None], is_timed=True))).edits:
            programs[REWRITE] = job.original.with_text(rewritten.text(job.original.source.text))
        return VariantBatch(job, programs) if programs or self.first == 0 else None


def main(options) -> None:
    start, statuses = monotonic(), Counter()
    cases = [case for case in tuning_cases(options.polybench) if {case.set, case.name} & set(options.set)]
    # An idle GPU's clocks take a while to rise, so the leading batch comes second.
    firsts = sorted(range(0, options.leading, _BATCH), key=lambda first: first != _BATCH)
    makers = (
        CandidateBatch(case, options.polybench, options.platform, at, options.timed) for at in firsts for case in cases
    )
    with row_writer(options.out, COLUMNS) as write:
        for task, _, times, failure in timed_batches(makers, choose_device(options.device), start + options.seconds):
            if failure and (failure.kind != "build" or not task.first):
                print(f"{task.case.name}: {failure.kind}: {failure.message[:200]}", flush=True)
            for time in times[1 if task.first else 0 :]:
                figures = round(time.us, 2), round(times[0].us, 2), time.registers, time.spilled_bytes
                write((task.case.name, compact(time.label), time.status, *figures))
                statuses[time.status] += 1
    print(f"{statuses.total()} variants in {monotonic() - start:.0f} s: {dict(statuses)}")


if __name__ == "__main__":
    from benchmarks.tuning import candidates  # so that what goes to a worker is pickled under this module's name

    parser = script_parser(__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--set", action="append", required=True, help="development, test, polybench, or a kernel")
    parser.add_argument("--polybench", type=Path, metavar="FOLDER", help="a checkout of PolyBench-ACC")
    parser.add_argument("--leading", type=int, default=4000, help="time at most this many candidates of a kernel")
    parser.add_argument("--timed", type=Path, metavar="EARLIER.csv", help="leave out the candidates that this has")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no batch after this long")
    parser.add_argument("--platform", default="h100")
    parser.add_argument("--device", help="its number, or part of its name")
    candidates.main(parser.parse_args())
