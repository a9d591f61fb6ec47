"""Pairs per second of Aristotle's measuring and of Kernel Tuner's, on the same kernels in one run.

pip install kernel_tuner
python -m benchmarks.peers.kernel_tuner [PAIRS]

Aristotle's time includes starting its workers, planning, and checking every output. Kernel Tuner is given
the finished sources and inputs, one `tune_kernel` call a pair, and checks nothing.
"""

import os
import warnings
from itertools import islice
from time import perf_counter

import numpy as np

from aristotle.codegen.generate.buffers import buffers
from aristotle.codegen.generate.opencl import kernel_source, preamble
from aristotle.device.collect.spread import spread
from aristotle.device.measure.devices import OpenCLDevice, choose_device, find_devices
from aristotle.device.measure.pool import Pool, worker_count
from aristotle.device.measure.probes import measure_rates
from aristotle.device.measure.scale import scale_for
from aristotle.device.measure.trial import PairJob, PairResults
from aristotle.ir.description import read_description
from aristotle.transform.plan.plan import NAIVE, Planner
from aristotle.transform.plan.recipe import Recipe
from benchmarks import script_parser

# Kernel Tuner uploads every input for every pair, so keep them modest.
ARRAY_BYTES = 2**26


def with_kernel_tuner(outcome: PairResults, found: OpenCLDevice) -> tuple[float, float]:
    """The speed-up that it measures, and the seconds that it takes."""
    import pyopencl as cl
    from kernel_tuner import tune_kernel

    kernel = read_description(outcome.job.description).kernel
    plan = Planner(kernel, Recipe(), found.device.local_bytes).plan(outcome.pairs[0].stage)
    naive, staged = (kernel_source(kernel, variant, "pair") for variant in (NAIVE, plan))
    source = f"{preamble([kernel])}#if STAGED\n{staged}#else\n{naive}#endif\n"
    values = np.random.default_rng(0).integers(1, 17, 4099)
    arguments = [
        np.resize(values.astype(element.scalar_dtype), buffer.elements * element.lanes)
        for buffer in buffers(kernel)
        for element in [buffer.array.element]
    ]
    sizes = [np.int32(kernel.sizes[arg]) for arg in sorted(kernel.runtime_args)]
    parameters = {f"block_size_{axis}": [side] for axis, side in zip("xyz", kernel.group, strict=True)}
    runtime = found.handle.platform
    start = perf_counter()
    results, _ = tune_kernel(
        "pair",
        source,
        kernel.launch_grid,
        arguments + sizes,
        {**parameters, "STAGED": [0, 1]},
        lang="OpenCL",
        platform=cl.get_platforms().index(runtime),
        device=runtime.get_devices().index(found.handle),
        quiet=True,
        # Its default of 7 leaves the medians of short kernels noisy.
        iterations=32,
    )
    seconds = perf_counter() - start
    times = {result["STAGED"]: np.median(result["times"]) for result in results}
    return times[0] / times[1], seconds


def main(count: int) -> None:
    os.environ["CUDA_CACHE_DISABLE"] = os.environ["PYOPENCL_NO_CACHE"] = "1"
    number = choose_device(None)
    found = find_devices()[number]
    scale = scale_for(found.device, measure_rates(found))._replace(array_bytes=ARRAY_BYTES)
    jobs = [PairJob(description, (Recipe(),)) for description in islice(spread(scale, seed=7), count)]

    start = perf_counter()
    with Pool(number, found.device) as pool:
        outcomes = [outcome for outcome in pool.run(jobs, batch=6) if outcome.pairs]
    ours = perf_counter() - start

    with warnings.catch_warnings(action="ignore"):
        speedups, seconds = np.array([with_kernel_tuner(outcome, found) for outcome in outcomes]).T
    differences = np.abs(speedups / [outcome.pairs[0].timing.speedup for outcome in outcomes] - 1)
    print(f"{found.device.name}, {len(outcomes)} pairs")
    print(f"Aristotle ({worker_count(found.device)} workers): {len(outcomes) / ours:.2f} pairs/s")
    print(f"Kernel Tuner: {len(outcomes) / seconds.sum():.2f} pairs/s")
    print(f"ratio: {seconds.sum() / ours:.1f}")
    print(
        "speed-ups differ by {:.2%} at the median, {:.2%} at the 90th percentile".format(
            *np.percentile(differences, [50, 90])
        )
    )


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("pairs", type=int, nargs="?", default=60)
    options = parser.parse_args()
    main(options.pairs)
