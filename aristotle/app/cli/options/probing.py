"""Options of `probe`."""

from aristotle.app.cli.options.shared import LANGUAGES, REPEATABLE, AddCommand, add_force, number
from aristotle.device.probing.registry import PROBES


def add_commands(command: AddCommand) -> None:
    probe = command("probe", "probing", "Measure what atomics, barriers, reductions and launches cost on a device")
    add = probe.add_argument
    add("--device", help="a number or part of a name from `aristotle devices` (default: the first GPU)")
    add("--quick", action="store_true", help="fewer variants and smaller sizes")
    add("--only", metavar="NAME", help=f"only these probes, comma-separated: {', '.join(PROBES)}", **REPEATABLE)
    add("--platform", metavar="NAME", help="show this platform's stored results, and run nothing")
    add(
        "--source", choices=LANGUAGES, type=str.lower, help="print the source of the fastest integer sum kernel instead"
    )
    add("--plot", metavar="FILE", help="draw the results too (.png, .svg or .pdf)")
    add_force(probe)
    add("--timeout", type=number(float, 1, 10**5), default=120, metavar="SECONDS", help="per result (default: 120)")
