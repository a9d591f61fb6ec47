"""`devices` and `collect`."""

import sys
from argparse import Namespace
from importlib.util import find_spec

from aristotle.app.cli.output import print_json, print_table
from aristotle.device.measure.choosing import choose_address, cuda_only_devices, device_at
from aristotle.device.measure.cuda_queue import cuda_build_problem
from aristotle.device.measure.devices import NO_DRIVER, build_problem, find_devices
from aristotle.errors import AristotleError
from aristotle.store.activity import collecting
from aristotle.store.places import user_places


def run_devices(options: Namespace) -> None:
    opencl = [(number, device, build_problem(handle)) for number, (device, handle) in enumerate(find_devices())]
    cuda = [(found.address, found.device, cuda_build_problem(found)) for found in cuda_only_devices()]
    devices = [
        {"number": number, **device._asdict(), "can_build": problem is None, "problem": problem}
        for number, device, problem in (*opencl, *cuda)
    ]
    if options.format == "json":
        print_json(devices)
    elif not devices:
        raise AristotleError(NO_DRIVER)
    else:
        rows = [(d["number"], d["kind"], d["compute_units"], d["name"], d["problem"] or "yes") for d in devices]
        print_table([("number", "kind", "compute units", "name", "compiles kernels"), *rows])


@collecting()
def run_collect(options: Namespace) -> None:
    # Not at the top, where `devices` would wait for them too.
    from aristotle.advisor.prediction.choosing import choose_platform
    from aristotle.advisor.prediction.platforms import collected
    from aristotle.costmodel.lending import FALLBACK
    from aristotle.costmodel.variants.model import VariantModel
    from aristotle.device.collect.collection import CALIBRATION, FULL, QUICK, Budget, collect

    address = choose_address(options.device) if options.scheduler is None else None
    device = None if address is None else device_at(address).device
    effort = FULL if not options.quick else CALIBRATION if device and device.is_nvidia_gpu else QUICK
    if options.budget:
        effort = effort._replace(seconds=options.budget) if options.quick else Budget(options.budget, None, None, None)
    if device and address is not None:
        through = " through CUDA" if isinstance(address, str) else ""
        print(f"Measuring {device.name}{through} for up to {effort.seconds:.0f} s.", file=sys.stderr)
        # The rules for variants describe a GPU. Those of the fallback choose well enough at another's rates.
        rules = VariantModel(choose_platform(FALLBACK)[0].variant_model.rules) if device.kind == "gpu" else None
        names = [collect(address, effort, options.seed, rules)]
    elif find_spec("distributed"):
        from aristotle.device.fleet.client import collect_on_fleet

        names = collect_on_fleet(options.scheduler, options.device, effort, options.seed)
    else:
        raise AristotleError("--scheduler needs Dask: pip install distributed (the `fleet` extra)")
    from aristotle.app.cli.learning import train_and_report  # only now, since it loads scikit-learn

    # One platform of too few pairs must not keep the others from their models.
    ready = {platform_model.name for platform_model in collected()}.intersection(names) or names
    for name in sorted(set(names).difference(ready)):
        print(f"{name} has too few measurements for a model; run `aristotle collect` again.", file=sys.stderr)
    train_and_report([files for files in user_places() if files.platform.name in ready], options.format)
