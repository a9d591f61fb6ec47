"""Options of `schedule`."""

from aristotle.app.cli.options.shared import AddCommand, add_force, add_source_options, number


def add_commands(command: AddCommand) -> None:
    schedule = command("schedule", "scheduling", "Reorder machine code: an instruction scheduler for AMD GPUs")
    add = schedule.add_argument
    add("file", metavar="FILE", help="OpenCL or HIP, or CUDA that compiles as HIP")
    add("--arch", default="gfx908", metavar="NAME", help="an AMD architecture (default: gfx908)")
    add("-o", "--output", metavar="FILE", help="write one kernel's assembly here; - is standard output")
    add_force(schedule)
    add("--local-bytes", type=number(int, 0, 2**31), metavar="N", help="dynamic local or shared memory per group")
    add("--waves", type=number(int, 1, 64), metavar="N", help="aim for at most this many waves per SIMD")
    add(
        "--time-limit",
        type=number(float, 0, 3600),
        default=1.0,
        metavar="SECONDS",
        help="CPU time to search for each kernel (default: 1)",
    )
    add_source_options(schedule)
