"""Options of `profile`."""

from aristotle.app.cli.options.rewriting import add_run_options
from aristotle.app.cli.options.shared import AddCommand, add_force


def add_commands(command: AddCommand) -> None:
    profile = command("profile", "profiling", "Measure a kernel's achieved occupancy, load balance and tail")
    profile.add_argument("file", metavar="FILE", help="OpenCL, CUDA if CuPy is installed, or a saved .npz recording")
    add_run_options(profile)
    add = profile.add_argument
    add("--no-stage", action="store_true", help="profile only the original, not its rewrite")
    add("--plot", metavar="FILE", help="draw the timeline (.png, .svg or .pdf)")
    add("--trace", metavar="FILE.json", help="write a trace for Perfetto")
    add("--save", metavar="FILE.npz", help="keep the recording, to show or draw it on another machine")
    add_force(profile)
