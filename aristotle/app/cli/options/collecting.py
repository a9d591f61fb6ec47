"""Options of the commands that list, measure and train."""

from aristotle.app.cli.options.shared import LATEST_PLATFORM, AddCommand, add_platform, number


def add_commands(command: AddCommand) -> None:
    command("maps", "listing", "List the catalogue of memory access patterns")
    command("platforms", "listing", "List the platforms that can answer")
    command("devices", "measuring", "List this machine's OpenCL devices")

    collect = command("collect", "measuring", "Measure a device, store the pairs and train its model")
    collect.add_argument(
        "--device", help="a number or part of a name from `aristotle devices` (default: the first GPU)"
    )
    collect.add_argument("--budget", type=number(float, 1, 10**7), metavar="SECONDS", help="measure for this long")
    collect.add_argument("--quick", action="store_true", help="a short collection, for a rougher model")
    collect.add_argument("--seed", type=number(int, 0, 2**32), default=0, help="another seed gives other kernels")
    collect.add_argument(
        "--scheduler", metavar="ADDRESS", help="use the devices of a Dask cluster's workers; or its scheduler file"
    )
    add_platform(command("train", "learning", "Rebuild models from the database"), "those collected or imported")
    add_platform(command("evaluate", "learning", "Report accuracy on held-out families of kernels"), LATEST_PLATFORM)
    command("repair", "repairing", "Check your database, and rebuild it without what is damaged")
