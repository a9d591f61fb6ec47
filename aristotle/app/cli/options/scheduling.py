"""Options of `schedule`."""

from aristotle.app.cli.options.shared import AddCommand, add_force, add_source_options, number


def add_commands(command: AddCommand) -> None:
    schedule = command("schedule", "scheduling", "Order a kernel's AMD machine code for occupancy, then for length")
    add = schedule.add_argument
    add("file", metavar="FILE", help="OpenCL or HIP, or CUDA that compiles as HIP")
    add("--arch", default="gfx908", metavar="NAME", help="an AMD architecture (default: gfx908)")
    add("-o", "--output", metavar="FILE", help="write one kernel's assembly here; - is standard output")
    add_force(schedule)
    add("--local-bytes", type=number(int, 0, 2**31), metavar="N", help="what the launch adds for each group")
    add("--waves", type=number(int, 1, 64), metavar="N", help="seek no more than this many on a SIMD")
    add(
        "--time-limit",
        type=number(float, 0, 3600),
        default=1.0,
        metavar="SECONDS",
        help="of processor time for each kernel's searches (default: 1)",
    )
    add_source_options(schedule)
