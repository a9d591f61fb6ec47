"""Options of `rewrite` and `verify`."""

from argparse import ArgumentParser

from aristotle.app.cli.options.shared import (
    REPEATABLE,
    USUAL_PLATFORM,
    AddCommand,
    add_platform,
    add_source_options,
    add_stage,
    number,
)


def add_commands(command: AddCommand) -> None:
    rewrite = command("rewrite", "rewriting", "Print a source file with its kernels rewritten to use local memory")
    rewrite.add_argument("file", metavar="FILE", help="OpenCL, CUDA or HIP")
    add_source_options(rewrite)
    add_platform(rewrite, USUAL_PLATFORM)
    add_stage(rewrite)
    rewrite.add_argument("--diff", action="store_true", help="print a unified diff instead")
    rewrite.add_argument("--write", action="store_true", help="edit in place; without --stage, only kernels that gain")

    verify = command("verify", "verifying", "Run a kernel and its rewrite, compare their outputs and time both")
    verify.add_argument("file", metavar="FILE", help="OpenCL, or CUDA if CuPy is installed")
    add_run_options(verify)
    add = verify.add_argument
    add("--record", action="store_true", help="store the timing, for this device's model to learn from")
    add("--against", metavar="FILE", help="compare with your version in this file, instead of the rewrite")
    add("--against-kernel", metavar="NAME", help="its kernel (default: the only one, or that of the same name)")
    add("--against-grid", metavar="X,Y,Z", help="its --grid (default: as its file says, else the original's)")
    add("--against-group", metavar="X,Y,Z", help="its --group (default: likewise)")
    add("--tolerance", type=number(float, 0, 1), help="relative error allowed in floats with --against (default: 1e-4)")


def add_run_options(command: ArgumentParser) -> None:
    """For a command that runs a kernel and its rewrite."""
    add_source_options(command)
    add_platform(command, "the device's, else as for predict")
    add = command.add_argument
    add("--device", help="the device to run on: its number or part of its name (default: the first GPU)")
    add_stage(command)
    add("--input", metavar="NAME=FILE.npy", help="an array's data (default: random)", **REPEATABLE)
    add("--value", metavar="NAME=NUMBER", help="a scalar argument, such as alpha=1.5", **REPEATABLE)
    add("--seed", type=number(int, 0, 2**32), default=0, help="the seed of the random data (default: 0)")
    add("--timeout", type=number(float, 1, 10**5), default=60, metavar="SECONDS", help="for each run (default: 60)")
