"""Options of `probe`."""

from aristotle.app.cli.options.shared import AddCommand, add_force, number
from aristotle.device.probing.registry import PROBES


def add_commands(command: AddCommand) -> None:
    probe = command("probe", "probing", "Measure and store a device's atomics, barriers, sums and launch costs")
    add = probe.add_argument
    add("--device", help="a number or part of a name from `aristotle devices` (default: the first GPU)")
    add("--quick", action="store_true", help="fewer variants and smaller sizes")
    add("--only", action="append", default=[], metavar="NAME", help=f"of {', '.join(PROBES)}; commas part several")
    add("--platform", metavar="NAME", help="show this platform's stored results, and run nothing")
    add("--source", choices=("opencl", "cuda", "hip"), type=str.lower, help="print the best integer sum instead")
    add("--plot", metavar="FILE", help="draw the results too (.png, .svg or .pdf)")
    add_force(probe)
    add("--timeout", type=number(float, 1, 10**5), default=120, metavar="SECONDS", help="for one result (default: 120)")
