"""`devices` and `collect`."""

import sys
from argparse import Namespace

from aristotle.cli.output import print_json, print_table
from aristotle.collect.collection import FULL, QUICK, Effort, collect
from aristotle.database.places import user_places
from aristotle.errors import AristotleError
from aristotle.measure.devices import NO_DRIVER, build_problem, choose_device, find_devices


def run_devices(options: Namespace) -> None:
    devices = [
        {"number": number, **device._asdict(), "can_build": problem is None, "problem": problem}
        for number, (device, handle) in enumerate(find_devices())
        for problem in [build_problem(handle)]
    ]
    if options.format == "json":
        print_json(devices)
    elif not devices:
        raise AristotleError(NO_DRIVER)
    else:
        rows = [(d["number"], d["kind"], d["compute_units"], d["name"], d["problem"] or "yes") for d in devices]
        print_table([("number", "kind", "units", "name", "builds"), *rows])


def run_collect(options: Namespace) -> None:
    number = choose_device(options.device)
    device = find_devices()[number].device
    effort = QUICK if options.quick else FULL
    if options.budget:
        effort = Effort(options.budget, effort.kernels if options.quick else None)
    print(f"Measuring {device.name} for up to {effort.seconds:.0f} s.", file=sys.stderr)
    name = collect(number, effort, options.seed)
    # Not at the top, where `devices` would wait for scikit-learn too.
    from aristotle.cli.learning import train_and_report

    train_and_report([place for place in user_places() if place.platform.name == name], options.format)
