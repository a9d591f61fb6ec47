"""Seeded kernels in CUDA and OpenCL source, on whose variants the models are trained."""

from collections.abc import Callable, Sequence
from random import Random
from types import ModuleType

from aristotle.device.variants.kernels import irregular, maps, products, storage, windows
from aristotle.device.variants.kernels.writing import GPU_WORK, GeneratedKernel, KernelWriter
from aristotle.ir.tree import Language


def _by_name(*modules: ModuleType) -> dict[str, Callable[[KernelWriter], GeneratedKernel]]:
    return {family.__name__: family for module in modules for family in module.FAMILIES}


FAMILIES = _by_name(windows, products, maps)  # sized for a large GPU, and tuned
IRREGULAR_FAMILIES = _by_name(irregular, storage)  # sized to the device, and staged


def generated_kernel(
    family: str, seed: int, languages: Sequence[Language] = ("opencl", "cuda"), work: float = GPU_WORK
) -> GeneratedKernel:
    """The languages alternate within a family, and between neighbouring families. `work` is the most loads."""
    language = languages[(seed + len(family)) % len(languages)]
    writer = KernelWriter(family, seed, language, Random(f"{family} {seed}"), work)
    return (FAMILIES | IRREGULAR_FAMILIES)[family](writer)
