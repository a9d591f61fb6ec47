"""The seeded faults of `hazards.py` for CUDA kernels, against compute-sanitizer.

python -m benchmarks.corpus.cuda_hazards JOBS.gz --pack FOLDER [--seed 0]
python -m benchmarks.corpus.sanitize JOBS.gz OUT
python -m benchmarks.corpus.cuda_hazards JOBS.gz --results OUT/results.json

Only the second step needs a GPU. The first lints each changed kernel, and keeps the hints in JOBS.gz. A fault is
confirmed if a tool reports it and passes the original; a different output alone does not count. An array that is too
large is confirmed by the compiler, and a grid's barrier is not run, since it would hang.
"""

import gzip
import json
import pickle
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter

from joblib import Parallel, delayed

from aristotle.children import usable_cores
from aristotle.codegen.text import text_of
from aristotle.device.verify.device_code import device_code
from aristotle.device.verify.preparing import make_job
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.source.analysis import Analysis, analyses
from aristotle.frontend.syntax.parser import parse
from aristotle.ir.tree import Input
from benchmarks import script_parser
from benchmarks.corpus.hazards import flattened, given_launch, hints, print_table
from benchmarks.corpus.pack import packed_job, packed_launch
from benchmarks.corpus.projects import inputs, source
from benchmarks.corpus.seeding import HANGING, OVERLAPPING, TOO_LARGE, seeds
from tests.oclgrind import as_source, tiny

_LIBRARY_KERNELS = tomllib.loads(Path(__file__).with_name("library_kernels.toml").read_text("utf-8"))["kernels"]


def job_of(small: Analysis, packed: dict, launch: Launch, seed: int, each: int) -> list[dict]:
    """Empty if the kernel has a warning as it stands."""
    given, name = small.source.input, small.name
    label = f"{Path(given.path).name} {name}"
    if standing := hints(given, name, launch):
        print(f"as it stands: {label}: lint {sorted(standing)}", flush=True)
        return []
    codes, found, seconds = {"original": device_code(given, name)}, {}, []
    for kind, line, edit in seeds(small, Random(f"{seed} {name}"), each):
        with suppress(AristotleError):
            changed, key = given._replace(text=text_of(given.text).edited([edit])), f"{kind}: line {line}"
            start = perf_counter()
            found[key] = hints(changed, name, launch)
            seconds.append(perf_counter() - start)
            if kind != HANGING:
                codes[key] = device_code(changed, name)
            if kind == OVERLAPPING:
                packed["shared_bytes"] = packed["shared_bytes"] or sum(region.bytes or 0 for region in small.tiles)
    return [{"label": label, "kernel": name, "launches": [packed], "codes": codes, "hints": found, "seconds": seconds}]


def jobs_of(given: Input, seed: int) -> list[dict]:
    jobs = []
    for analysis in (each for each in analyses(as_source(given), parse(given)) if each.is_readable):
        with suppress(AristotleError):
            if not any(region.storage == "local" for region in analysis.trace.regions):
                continue
            small, packed = tiny(analysis.at(Launch(group=analysis.facts.group)), False), packed_launch(analysis, False)
            dynamic = next((region for region in small.tiles if not region.bytes), None)
            lengths = {dynamic.name: packed["shared_bytes"] // dynamic.element.bytes} if dynamic else {}
            jobs += job_of(small, packed, given_launch(small, lengths), seed, 1)
    return jobs


def library_jobs(folder: Path, entry: dict, seed: int) -> list[dict]:
    path, name, shared = folder / entry["path"], entry["name"], dict([entry["shared"]] if "shared" in entry else ())
    given = source(path, folders=[path.parents[1] / "common"])
    text = given.text.replace("__global__ void", f"__global__ void {entry.get('attribute', '')}")
    # CUB's own tests bring its real headers along, which the parser has no need of.
    text = text.replace('#include "../../test/test_util.h"', "")
    given = given._replace(text=text, instances=(name,) if "<" in name else ())
    launch = Launch((entry["blocks"] * entry["block"],), (entry["block"],), entry["args"])
    (small,) = analyses(as_source(given, Settings(launch, kernel=name)), parse(given))
    lengths = {
        each.name: shared[each.name] // each.element.bytes for each in small.trace.regions if each.name in shared
    }
    packed = packed_job(make_job(small, values=shared, invents_indices=True), is_summed=False)
    return job_of(small, packed, replace(launch, args=launch.args | lengths), seed, 4)


def is_confirmed(row: dict) -> bool:
    outcome, cause = row["launches"][0]
    is_too_large = row["rewrite"].startswith(TOO_LARGE) and "too much shared data" in cause
    return outcome == "FAILED" and (is_too_large or ("check: " in cause and "the process ended" not in cause))


def main(options) -> None:
    if options.pack:
        every = (flattened(given) for *_, given in inputs(options.pack, ("rodinia", "samples")))
        wanted = {given.text: given for given in every if given.language == "cuda" and "__shared__" in given.text}
        tasks = [delayed(library_jobs)(options.pack, entry, options.seed) for entry in _LIBRARY_KERNELS]
        found = Parallel(usable_cores())([*tasks, *(delayed(jobs_of)(each, options.seed) for each in wanted.values())])
        options.jobs.write_bytes(gzip.compress(pickle.dumps([job for jobs in found for job in jobs])))
    jobs = pickle.loads(gzip.decompress(options.jobs.read_bytes()))
    rows = json.loads(options.results.read_text(encoding="utf-8")) if options.results else []
    confirmed = {(row["job"], row["rewrite"]): row["launches"][0][1] for row in rows if is_confirmed(row)}
    changes = [(number, key, codes) for number, job in enumerate(jobs) for key, codes in job["hints"].items()]
    for number, key, _ in (change for change in changes if change[:2] in confirmed and not change[2]):
        print(f"missed: {jobs[number]['label']}: {key}: {confirmed[number, key][:100]}")
    outcomes = [(key.partition(":")[0], (number, key) in confirmed, bool(codes)) for number, key, codes in changes]
    print_table(outcomes, "compute-sanitizer")
    lint_ms = 1000 * median(each for job in jobs for each in job["seconds"])
    print(f"\n{len(jobs)} kernels. At the median, lint takes {lint_ms:.0f} ms.")


if __name__ == "__main__":
    from benchmarks.corpus import cuda_hazards  # so that what goes to a worker is pickled under this module's name

    parser = script_parser(__doc__)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("--pack", type=Path, metavar="FOLDER")
    parser.add_argument("--results", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    cuda_hazards.main(parser.parse_args())
