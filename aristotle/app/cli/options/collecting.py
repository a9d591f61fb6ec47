"""Options of the commands that list, measure and train."""

from aristotle.app.cli.options.shared import LATEST_PLATFORM, AddCommand, add_platform, number


def add_commands(command: AddCommand) -> None:
    command("maps", "listing", "List the catalogue of memory access patterns (MAPs)")
    command("platforms", "listing", "List the platforms: the measured devices that Aristotle can predict for")
    command("devices", "measuring", "List this machine's OpenCL devices")

    collect = command(
        "collect", "measuring", "Time generated kernels on a device, and train a model that predicts for it"
    )
    collect.add_argument(
        "--device", help="a number or part of a name from `aristotle devices` (default: the first GPU)"
    )
    collect.add_argument("--budget", type=number(float, 1, 10**7), metavar="SECONDS", help="measure for this long")
    collect.add_argument("--quick", action="store_true", help="a short collection, for a rougher model")
    collect.add_argument(
        "--seed", type=number(int, 0, 2**32), default=0, help="the seed of the generated kernels (default: 0)"
    )
    collect.add_argument(
        "--scheduler", metavar="ADDRESS", help="measure on a Dask cluster: its scheduler's address or scheduler file"
    )
    add_platform(
        command("train", "learning", "Retrain models from the stored measurements"),
        "all that you collected or imported",
    )
    add_platform(
        command("evaluate", "learning", "Report a model's accuracy on kernels left out of training"), LATEST_PLATFORM
    )
    command("repair", "repairing", "Check your database of measurements, and drop any damaged records")
