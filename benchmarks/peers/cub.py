"""The best member of the integer sum's family against CUB's DeviceReduce::Sum, in one process on one NVIDIA GPU.

python -m benchmarks.peers.cub OUT

Needs nvcc. Every time covers all that a sum needs, clearing the total included, and every sum is checked.
The winner is chosen first; the reported samples are taken afterwards, in turns with CUB's.
"""

import ctypes
import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from aristotle.device.probing.registry import PROBES
from aristotle.device.probing.session import stored_report
from aristotle.device.probing.sum_family import ReductionVariant, member_of
from aristotle.device.probing.sum_source import in_language, sum_source, usage
from aristotle.errors import AristotleError
from benchmarks import script_parser

CUB, COPY = -1, -2
UNIT_ITEMS = (0, 1024, 1536, 2048, 4096, 8192, 16384, 65536)
# How many go on from each round of the search, and the samples of each in it.
ROUNDS = ((100, 2), (12, 15), (1, 100))
Contender = ReductionVariant | int


def family() -> list[ReductionVariant]:
    choices = product(
        (128, 256, 512, 1024),
        (2, 3, 4, 6, 8, 12, 16),
        ("striped", "blocked"),
        ("none", "bypass", "stream"),
        ("cleared", "counted"),
    )
    return [member for group, *rest in choices if (member := ReductionVariant("warp", group, 4, *rest)).is_sound()]


def build(kernels: list[ReductionVariant], folder: Path, arch: str) -> Path:
    sources = [sum_source(kernel, "cuda", f"sum{number}") for number, kernel in enumerate(kernels)]
    table = ", ".join(f"(const void *)sum{number}" for number in range(len(kernels)))
    (folder / "members.inc").write_text("\n".join([*sources, f"static const void *members[] = {{{table}}};\n"]))
    library, source = folder / "sums.so", Path(__file__).with_suffix(".cu")
    flags = ["-O3", "-std=c++17", f"-arch={arch}", "-shared", "-Xcompiler=-fPIC", f"-I{folder}"]
    subprocess.run(["nvcc", *flags, str(source), "-o", str(library)], check=True)
    return library


class Gpu:
    def __init__(self, library: ctypes.CDLL, kernels: list[ReductionVariant], elements: int) -> None:
        library.set_up.restype = library.sample.restype = ctypes.c_char_p
        self.library, self.elements = library, elements
        self.numbers = {kernel: number for number, kernel in enumerate(kernels)}
        # Small enough that no partial sum overflows an int, which CUB adds as signed.
        values = np.random.default_rng(0).integers(-1000, 1001, elements, dtype=np.int32)
        self.sum = int(values.sum(dtype=np.int64)) % 2**32
        name, facts = ctypes.create_string_buffer(256), (ctypes.c_int * 4)()
        if problem := library.set_up(ctypes.c_void_p(values.ctypes.data), ctypes.c_ulonglong(elements), name, facts):
            raise AristotleError(f"CUDA: {problem.decode()}")
        self.name, (self.units, clock_khz, bus_bits, self.cub_version) = name.value.decode(), facts
        self.peak_bytes_per_ns = 2 * clock_khz * bus_bits / 8 / 1e6
        self.faults: dict[Contender, str] = {}

    def times_us(self, contenders: list[Contender], samples: int, runs: int = 1) -> dict[Contender, list[float]]:
        """In a new order each turn, after one turn to warm up. Those that fail are left out."""
        times: dict[Contender, list[float]] = {contender: [] for contender in contenders}
        shuffler, distinct = np.random.default_rng(1), list(times)
        for _ in range(samples + 1):
            for contender in (distinct[place] for place in shuffler.permutation(len(distinct))):
                times[contender].append(self._sample(contender, runs))
        return {contender: spent[1:] for contender, spent in times.items() if contender not in self.faults}

    def _sample(self, contender: Contender, runs: int) -> float:
        launch = (contender, 0, 0, 0)
        if isinstance(contender, ReductionVariant):
            groups, is_counted = contender.groups(self.elements, self.units), int(contender.finish == "counted")
            launch = (self.numbers[contender.kernel], groups, contender.group, is_counted)
        time_us, total = ctypes.c_double(), ctypes.c_uint()
        if problem := self.library.sample(*launch, runs, ctypes.byref(time_us), ctypes.byref(total)):
            self.faults[contender] = problem.decode()
        elif contender != COPY and total.value != self.sum:
            self.faults[contender] = f"the sum is {total.value}, not {self.sum}"
        return time_us.value


def search(gpu: Gpu, kernels: list[ReductionVariant]) -> ReductionVariant:
    members = [kernel._replace(unit_items=items) for kernel in kernels for items in UNIT_ITEMS]
    for kept, samples in ROUNDS:
        medians = {member: np.median(spent) for member, spent in gpu.times_us(members, samples).items()}
        if not medians:
            raise AristotleError(f"every sum failed: {set(gpu.faults.values())}")
        print(f"of {len(members)}, the fastest:")
        members = sorted(medians, key=medians.__getitem__)[:kept]
        for member in members[:5]:
            print(f"  {medians[member]:.2f} us  {' '.join(map(str, member))}", flush=True)
    return members[0]


def compare(gpu: Gpu, named: dict[str, Contender], samples: int, runs: int) -> dict[str, dict]:
    times, rows = gpu.times_us(list(named.values()), samples, runs), {}
    if CUB not in times:
        raise AristotleError(f"CUB failed: {gpu.faults[CUB]}")
    picks = np.random.default_rng(2).integers(samples, size=(1000, samples))
    for name, contender in named.items():
        if contender not in times:
            continue
        own, cubs = np.array(times[contender]), np.array(times[CUB])
        rate = (8 if contender == COPY else 4) * gpu.elements / np.median(own) / 1000
        low, high = np.percentile(np.median(cubs[picks], 1) / np.median(own[picks], 1), [2.5, 97.5])
        ratio = np.median(cubs) / np.median(own)
        share = rate / gpu.peak_bytes_per_ns
        against = f"  {ratio:.4f} times CUB's speed (95%: {low:.4f} to {high:.4f})" * isinstance(
            contender, ReductionVariant
        )
        print(f"  {name:16}{np.median(own):8.2f} us {rate:6.0f} GB/s {share:6.1%} of the peak{against}", flush=True)
        rows[name] = {"time_us": np.median(own), "share_of_peak": share, "ratio": ratio, "samples_us": list(own)}
    return rows


def contest(
    gpu: Gpu, kernels: list[ReductionVariant], probed: ReductionVariant | None, samples: int, out: Path
) -> None:
    print(f"{gpu.name}, peak {gpu.peak_bytes_per_ns:.0f} GB/s, CUB {gpu.cub_version}, {gpu.elements:,} ints")
    best = search(gpu, kernels)
    (out / "best_sum.cu").write_text(usage(best, f"Tuned in CUDA on {gpu.name}.") + sum_source(best, "cuda"))
    named = {"tuned in CUDA": best, **({"probe's winner": probed} if probed else {}), "CUB": CUB, "a copy": COPY}
    figures = {"device": gpu.name, "best": best._asdict(), "peak_bytes_per_ns": gpu.peak_bytes_per_ns}
    for title, runs in (("one sum from a cold cache", 1), ("each of ten in a row", 10)):
        print(f"{title}:")
        figures[title] = compare(gpu, named, max(5, samples // runs), runs)
        (out / "against_cub.json").write_text(json.dumps(figures))
    print(f"{len(gpu.faults)} failed or were wrong", *list(gpu.faults.items())[:5], sep="\n")


def probes_winner(platform: str | None) -> ReductionVariant | None:
    try:
        results = stored_report(platform, [PROBES["sum"]]).results if platform else []
    except AristotleError as error:
        print(f"without the probe's winner: {error}")
        return None
    return next((in_language(member_of(r.figures), "cuda") for r in results if r.variant == "best"), None)


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("out", type=Path, help="a folder for the samples and the winner's source")
    parser.add_argument("--platform", help="also time, as CUDA, the sum that `aristotle probe` chose there")
    parser.add_argument("--elements", type=int, default=2**28)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--arch", default="native")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    probed = probes_winner(options.platform)
    kernels = list(dict.fromkeys([*family(), *([probed.kernel] if probed else [])]))
    with TemporaryDirectory() as folder:
        print(f"building {len(kernels)} kernels", flush=True)
        library = ctypes.CDLL(str(build(kernels, Path(folder), options.arch)))
        contest(Gpu(library, kernels, options.elements), kernels, probed, options.samples, options.out)


if __name__ == "__main__":
    try:
        main()
    except AristotleError as error:
        sys.exit(str(error))
