"""The kernel needs more local memory than the platform gives a group.

The limit depends on the language: NVIDIA's OpenCL gives 48 KiB, while CUDA can opt in to nearly all of a compute
unit's, as dynamic shared memory.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext, assuming

CODE = "LM303"


def check(case: LintContext) -> Iterator[Finding]:
    sizes, words = case.analysis.local_bytes, case.words
    for platform_model in case.platforms:
        used, limit = sum(sizes.values()), case.local_limit(platform_model)
        if used > limit:
            message = (
                f"This kernel needs {used:,} bytes of {words.local_memory}, and {platform_model.name} gives a"
                f" {words.group} at most {limit:,} in {words.language}. Use smaller tiles."
            ) + assuming(case.analysis.entry.assumed)
            yield Finding(max(sizes, key=sizes.__getitem__).span, "error", message)
