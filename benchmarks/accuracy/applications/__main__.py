"""Rewrites, measures and scores the application suite (kernels/applications) and PolyBench-ACC.

python -m benchmarks.accuracy.applications check
python -m benchmarks.accuracy.applications measure times.csv
python -m benchmarks.accuracy.applications score times.csv --platform h100 --set development --worst 20
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

from aristotle.errors import AristotleError
from benchmarks import script_parser
from benchmarks.accuracy.applications.cases import SCALES, SETS
from benchmarks.accuracy.applications.check import check
from benchmarks.accuracy.applications.dialects import compile_hip, verify_cuda
from benchmarks.accuracy.applications.measure import measure
from benchmarks.accuracy.applications.score import score_file


def parser() -> ArgumentParser:
    top = script_parser(__doc__)
    commands = top.add_subparsers(required=True)

    def command(name, run, summary):
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(run=run)
        return own

    measuring = command("measure", measure, "time every accepted rewrite against its original")
    measuring.add_argument("out", type=Path, metavar="OUT.csv")
    measuring.add_argument("--platform", help="to rewrite for; by default the device's own")
    measuring.add_argument("--scale", choices=SCALES, help="which launches; by default those for the device's kind")
    measuring.add_argument("--seconds", type=float, default=float("inf"), help="start no launch after this long")
    measuring.add_argument("--resume", action="store_true", help="add the launches that OUT.csv lacks")

    scoring = command("score", score_file, "score today's predictions against a file of times")
    scoring.add_argument("csv", type=Path, metavar="CSV")
    scoring.add_argument("--platform", required=True)
    scoring.add_argument("--set", choices=SETS, required=True)
    scoring.add_argument("--worst", type=int, metavar="N", help="list the largest errors of the development set")
    scoring.add_argument("--plot", type=Path, metavar="FILE", help="predicted against measured; needs matplotlib")

    checking = command("check", check, "count the rewrites, and check each on a device and under Oclgrind")
    checking.add_argument("--scale", choices=SCALES, default="tiny", help="plan for these launches; runs stay tiny")
    checking.add_argument("--launch", action="append", metavar="LABEL", help="only this one, such as tiny1")
    checking.add_argument("--skip-device", action="store_true")
    checking.add_argument("--skip-oclgrind", action="store_true")

    cuda = command("cuda", verify_cuda, "verify the CUDA rewrites on a GPU")
    hip = command("hip", compile_hip, "compile the HIP rewrites for gfx908")
    hip.add_argument("--clang", default="clang", help="one that finds HIP's headers and ROCm's device libraries")
    hip.add_argument("--flag", action="append", default=[], help="for clang, such as --flag=--rocm-path=/usr")

    for own in (checking, cuda, hip):
        own.add_argument("--platform", default="h100", help="to rewrite for")
    for own in (measuring, checking, cuda):
        own.add_argument("--device", help="a number, or part of a name")
    for own in (measuring, scoring, checking):
        own.add_argument("--polybench", type=Path, metavar="FOLDER", help="a checkout of PolyBench-ACC")
    for own in (measuring, checking):
        own.add_argument("--only", action="append", default=[], metavar="NAME", help="a kernel, a family or a set")
    return top


if __name__ == "__main__":
    options = parser().parse_args()
    try:
        sys.exit(options.run(options))
    except (AristotleError, OSError) as error:
        sys.exit(str(error))
