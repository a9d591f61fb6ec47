"""What is known about a source file before it is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from aristotle.ir.tree import Language

USUAL_BINS = 256


@dataclass(frozen=True)
class Launch:
    """The facts that someone gave. The rest come from the source, or are assumed."""

    grid: tuple[int, ...] | None = None
    group: tuple[int, ...] | None = None
    args: Mapping[str, int] = field(default_factory=dict)
    bins: int | None = None  # the values that data can give the index of an atomic

    def over(self, weaker: "Launch") -> "Launch":
        args = {**weaker.args, **self.args}
        return Launch(self.grid or weaker.grid, self.group or weaker.group, args, self.bins or weaker.bins)


@dataclass(frozen=True)
class Settings:
    """One layer: the command line's options, or what a project's files say about a path."""

    launch: Launch = field(default_factory=Launch)
    language: Language | None = None
    kernel: str | None = None  # only this one; a template's name can carry its arguments
    defines: tuple[str, ...] = ()
    include_folders: tuple[str, ...] = ()
    forced_includes: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    select: tuple[str, ...] | None = None  # codes or their prefixes; None is every rule
    ignore: tuple[str, ...] = ()
    kernel_launches: Mapping[str, Launch] = field(default_factory=dict)  # by name; stronger than `launch`

    def over(self, weaker: "Settings") -> "Settings":
        launches = dict(weaker.kernel_launches)
        for name, launch in self.kernel_launches.items():
            launches[name] = launch.over(launches.get(name, Launch()))
        return Settings(
            self.launch.over(weaker.launch),
            self.language or weaker.language,
            self.kernel or weaker.kernel,
            tuple({macro_name(define): define for define in weaker.defines + self.defines}.values()),
            tuple(dict.fromkeys(self.include_folders + weaker.include_folders)),
            tuple(dict.fromkeys(weaker.forced_includes + self.forced_includes)),
            self.platforms or weaker.platforms,
            weaker.select if self.select is None else self.select,
            # Selecting starts afresh, or else a rule that a weaker layer ignores could never be asked for.
            weaker.ignore + self.ignore if self.select is None else self.ignore,
            launches,
        )


def macro_name(define: str) -> str:
    return define.partition("=")[0].partition("(")[0]
