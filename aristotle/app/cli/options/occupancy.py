"""Options of `occupancy`."""

from aristotle.app.cli.options.shared import (
    USUAL_PLATFORM,
    AddCommand,
    add_force,
    add_platform,
    add_source_options,
    add_stage,
    number,
)


def add_commands(command: AddCommand) -> None:
    occupancy = command("occupancy", "occupancy", "Compute a kernel's occupancy, and which resource limits it")
    add = occupancy.add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="OpenCL, CUDA or HIP; without it, give --group, --registers and --local-bytes",
    )
    add("--arch", metavar="NAME", help="such as sm_90 or gfx908 (default: the platform's)")
    add("--registers", type=number(int, 0, 4096), metavar="N", help="per work-item or thread (default: as compiled)")
    add("--scalar-registers", type=number(int, 0, 4096), default=0, metavar="N", help="SGPRs per wave, on AMD")
    add("--local-bytes", type=number(int, 0, 2**31), metavar="N", help="per group; with FILE, only the dynamic part")
    add_stage(occupancy)
    add("--plot", metavar="FILE", help="draw occupancy against each resource (.png, .svg or .pdf)")
    add_force(occupancy)
    add_source_options(occupancy)
    add_platform(occupancy, USUAL_PLATFORM)
