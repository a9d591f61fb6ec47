"""Options of `rewrite` and `verify`."""

from argparse import ArgumentParser

from aristotle.app.cli.options.shared import USUAL_PLATFORM, AddCommand, add_platform, add_source_options, number


def add_commands(command: AddCommand) -> None:
    rewrite = command("rewrite", "rewriting", "Print a source file with the best staging plan applied")
    rewrite.add_argument("file", metavar="FILE", help="OpenCL, CUDA or HIP")
    add_source_options(rewrite)
    add_platform(rewrite, USUAL_PLATFORM)
    rewrite.add_argument("--stage", metavar="A,B", help="the arrays to stage (default: the best subset)")
    rewrite.add_argument("--diff", action="store_true", help="print a unified diff instead")
    rewrite.add_argument(
        "--write", action="store_true", help="replace the file; without --stage, change only kernels that gain"
    )

    verify = command("verify", "verifying", "Run a kernel and its rewrite here: the same output, and how fast?")
    verify.add_argument("file", metavar="FILE", help="OpenCL, or CUDA if CuPy is installed")
    add_run_options(verify)
    add = verify.add_argument
    add("--record", action="store_true", help="store the timing, for this device's model to learn from")
    add("--against", metavar="FILE", help="your own version, in place of the rewrite")
    add("--against-kernel", metavar="NAME", help="its kernel (default: the only one, or that of the same name)")
    add("--against-grid", metavar="X,Y,Z", help="its work-items (default: as its file says, else the original's)")
    add("--against-group", metavar="X,Y,Z", help="its work-group (default: likewise)")
    add("--tolerance", type=number(float, 0, 1), help="relative, for floats under --against (default: 1e-4)")


def add_run_options(command: ArgumentParser) -> None:
    """For a command that runs a kernel and its rewrite."""
    add_source_options(command)
    add_platform(command, "that of the device, else as for predict")
    add = command.add_argument
    add("--device", help="a number or part of a name (default: the first GPU)")
    add("--stage", metavar="A,B", help="the arrays to stage (default: the best subset)")
    add("--input", action="append", default=[], metavar="NAME=FILE.npy", help="an array's data (default: seeded)")
    add("--value", action="append", default=[], metavar="NAME=NUMBER", help="an argument, such as alpha=1.5")
    add("--seed", type=number(int, 0, 2**32), default=0, help="another seed gives other data")
    add("--timeout", type=number(float, 1, 10**5), default=60, metavar="SECONDS", help="for one run (default: 60)")
