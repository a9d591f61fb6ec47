"""The kernel needs more local memory than the platform gives a group.

The limit depends on the language: NVIDIA's OpenCL gives 48 KiB, while CUDA can opt in to nearly all of a compute
unit's, as dynamic shared memory.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext

CODE = "LM303"
_LANGUAGES = {"opencl": "OpenCL", "cuda": "CUDA", "hip": "HIP"}


def check(case: LintContext) -> Iterator[Finding]:
    sizes = case.analysis.local_bytes
    assumed = "; ".join(case.analysis.entry.assumed)
    for platform_model in case.platforms:
        used, limit = sum(sizes.values()), case.local_limit(platform_model)
        if used > limit:
            message = (
                f"This kernel needs {used:,} bytes of local memory, and {platform_model.name} gives a group {limit:,}"
                f" in {_LANGUAGES[case.analysis.unit.language]}."
            )
            message += f" Assumed: {assumed}." * bool(assumed)
            yield Finding(max(sizes, key=sizes.__getitem__).span, "error", message)
