"""Occupancy against each resource, with the others held as they are."""

from collections.abc import Mapping
from pathlib import Path

from aristotle.costmodel.occupancy.limits import Usage, occupancy
from aristotle.ir.vocabulary import Vocabulary
from aristotle.plotting import BLUE, ORANGE, picture
from aristotle.tools.occupancy.assessment import Assessment

_STYLES = ((BLUE, "-", "o"), (ORANGE, "--", "s"))
_KIB = 1024


def plot(variants: Mapping[str, Assessment], title: str, words: Vocabulary, path: Path, force: bool) -> None:
    first = next(iter(variants.values()))
    arch, item, group = first.arch, words.item, words.group
    used_bytes = max(assessment.usage.local_bytes for assessment in variants.values())
    last_bytes = min(arch.group_local_bytes, max(arch.static_local_bytes, 2 * used_bytes))
    panels = {
        "group_items": (f"{item}s per {group}", range(arch.wave_items, arch.group_items + 1, arch.wave_items), 1),
        "registers": (f"registers per {item}", range(1, arch.most_registers + 1), 1),
        "local_bytes": (f"{words.local_memory} (KiB)", range(0, last_bytes + 1, arch.local_granule_bytes), _KIB),
    }
    with picture(path, 11, 3.6, force) as figure:
        all_axes = figure.subplots(1, len(panels), sharey=True)
        for axes, (field, (label, amounts, unit)) in zip(all_axes, panels.items(), strict=True):
            for (name, assessment), (colour, line, marker) in zip(variants.items(), _STYLES, strict=False):
                shares = [
                    100 * occupancy(arch, Usage(**assessment.usage._asdict() | {field: n})).share for n in amounts
                ]
                axes.step([n / unit for n in amounts], shares, where="pre", color=colour, linestyle=line)
                if field != "registers" or assessment.usage.registers:
                    here = getattr(assessment.usage, field) / unit, 100 * assessment.resident.share
                    axes.plot(*here, color=colour, linestyle=line, marker=marker, label=name)
            axes.set(xlabel=label, ylim=(0, 105))
            axes.grid(alpha=0.3)
        all_axes[0].set_ylabel(f"occupancy (% of {arch.waves} {first.wave}s)")
        all_axes[0].legend(loc="lower right")
        figure.suptitle(title)
