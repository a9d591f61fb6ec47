"""The terms that messages use, which follow the kernel's language.

A message takes them by name, as in `f"each {words.item} of a {words.group}"`. Finished text is never translated, so
a user's own identifiers, paths and source stay as they are. Every noun makes its plural with an s.
"""

from typing import NamedTuple

from aristotle.ir.tree import Language


class Vocabulary(NamedTuple):
    language: str
    item: str
    group: str
    local_memory: str
    compute_unit: str


OPENCL_WORDS = Vocabulary("OpenCL", "work-item", "group", "local memory", "compute unit")
_WORDS: dict[Language, Vocabulary] = {
    "opencl": OPENCL_WORDS,
    "cuda": Vocabulary("CUDA", "thread", "block", "shared memory", "multiprocessor"),
    "hip": Vocabulary("HIP", "thread", "block", "shared memory", "compute unit"),
}


def vocabulary(language: Language | None) -> Vocabulary:
    """MAPs and descriptions have no language, and use OpenCL's terms."""
    return _WORDS[language or "opencl"]
