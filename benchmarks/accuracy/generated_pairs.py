"""The speed-up of the generated pairs for two well-known kernels, on the first GPU.

python -m benchmarks.accuracy.generated_pairs
"""

from aristotle.device.measure.bench import Bench
from aristotle.device.measure.devices import choose_device, find_devices
from aristotle.device.measure.trial import PairJob, PairTrial
from aristotle.transform.plan.recipe import Recipe
from benchmarks import script_parser

CLAMPED = {
    "index": "clamp(y + i, 0, n - 1)*n + clamp(x + j, 0, n - 1)",
    "loops": {"i": [-2, 3], "j": [-2, 3]},
}
KERNELS = {
    "5x5 window, 8192x8192": {"maps": [{"emap": 8, "imap": "block", "radius": 2}], "grid": [8192, 8192]},
    "5x5 window, clamped borders": {"maps": [CLAMPED], "grid": [8192, 8192]},
    "matrix multiply, 2048x2048": {"maps": ["MAP-205", "MAP-302"], "grid": [2048, 2048]},
}
RECIPES = (Recipe(), Recipe("loop", "tight", 16))


def main() -> None:
    bench = Bench(find_devices()[choose_device(None)])
    print(bench.device.name)
    for name, description in KERNELS.items():
        trial = PairTrial(PairJob(description, RECIPES), bench, "pair")
        trial.functions = bench.build(trial.source())
        trial.check()
        for _, recipe, _, timing in map(trial.time, trial.plans):
            print(f"{name}: {timing.naive_us:.0f} us -> {timing.staged_us:.0f} us, {timing.speedup:.3f}x ({recipe})")
        for failure in trial.failures:
            print(f"{name}: {failure}")


if __name__ == "__main__":
    script_parser(__doc__).parse_args()
    main()
