"""The terms that messages use, which follow the kernel's language.

A message takes them by name, as in `f"each {words.item} of a {words.group}"`. Finished text is never translated, so
a user's own identifiers, paths and source stay as they are. Every noun makes its plural with an s.
"""

from collections.abc import Iterable
from typing import NamedTuple

from aristotle.ir.tree import Language


class Vocabulary(NamedTuple):
    language: str
    item: str
    group: str
    local_memory: str
    compute_unit: str
    barrier: str

    def groups_of(self, shape: str) -> str:
        return f"{self.group}s of {shape} {self.item}s"


OPENCL_WORDS = Vocabulary("OpenCL", "work-item", "group", "local memory", "compute unit", "a barrier")
_WORDS: dict[Language, Vocabulary] = {
    "opencl": OPENCL_WORDS,
    "cuda": Vocabulary("CUDA", "thread", "block", "shared memory", "multiprocessor", "`__syncthreads()`"),
    "hip": Vocabulary("HIP", "thread", "block", "shared memory", "compute unit", "`__syncthreads()`"),
}


def vocabulary(language: Language | None) -> Vocabulary:
    """MAPs and descriptions have no language, and use OpenCL's terms."""
    return _WORDS[language or "opencl"]


def as_code(names: Iterable[str]) -> str:
    """A list of a user's names for a sentence. Unmarked, `in`, `out` and `a` read as English."""
    return ", ".join(f"`{name}`" for name in names)
