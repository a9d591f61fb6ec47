"""Options of the commands that list, measure and train."""

from aristotle.app.cli.options.shared import LATEST_PLATFORM, AddCommand, add_platform, number


def add_commands(command: AddCommand) -> None:
    command("maps", "listing", "List the catalogue of memory access patterns (MAPs)")
    command("platforms", "listing", "List the platforms: the measured devices that Aristotle can predict for")
    command("devices", "measuring", "List this machine's OpenCL devices")

    collect = command("collect", "measuring", "Time generated kernels on a device, and train a model for it")
    add = collect.add_argument
    add("--device", help="a number or part of a name from `aristotle devices` (default: the first GPU)")
    add("--budget", type=number(float, 1, 10**7), metavar="SECONDS", help="measure for this long")
    add("--quick", action="store_true", help="a short collection, for a rougher model")
    add("--seed", type=number(int, 0, 2**32), default=0, help="the seed of the generated kernels (default: 0)")
    add("--scheduler", metavar="ADDRESS", help="measure on a Dask cluster: its scheduler's address or scheduler file")
    train = command("train", "learning", "Retrain models from the stored measurements")
    add_platform(train, "all that you collected or imported")
    evaluate = command("evaluate", "learning", "Report a model's accuracy on kernels left out of training")
    add_platform(evaluate, LATEST_PLATFORM)
    command("repair", "repairing", "Check your database of measurements, and drop any damaged records")
