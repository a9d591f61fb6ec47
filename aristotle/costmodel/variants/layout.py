"""How a variant's groups cover the launch and fill the device."""

from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.variants.columns import TuningColumns
from aristotle.costmodel.variants.outline import KernelOutline


class GroupLayout(NamedTuple):
    launched: Any  # groups, with the spare ones
    interior: Any  # groups that run the jammed copy
    border_share: Any  # of the original's work, which border patches do with the original code
    border_groups: Any


def group_layout(outline: KernelOutline, columns: TuningColumns) -> GroupLayout:
    kernel = outline.kernel
    grid, given = np.array(kernel.launch_grid)[:, None], np.array(kernel.group)[:, None]
    low, high = np.array(outline.margins).T[:, :, None]
    patch = np.where(columns.is_free, columns.covered, np.lcm(columns.covered, given))
    inside = (np.maximum(0, (grid - high) // patch + -low // patch) * patch).prod(axis=0)
    inside = np.where(columns.is_tuned, inside, grid.prod())
    interior = inside / columns.covered.prod(axis=0)
    launched = np.where(columns.is_free, (-(-grid // columns.covered)).prod(axis=0), np.prod(kernel.groups))
    share = 1 - inside / grid.prod()
    return GroupLayout(launched, interior, share, np.where(columns.is_free, launched - interior, launched * share))


def resident_groups(arch: Architecture, items: Any, registers: Any, local_bytes: Any) -> Any:
    """On one compute unit: `occupancy.limits.occupancy` for arrays of variants."""
    waves = -(-items // arch.wave_items)
    held = np.ceil(registers / arch.register_granule) * arch.register_granule
    by_registers = np.floor(arch.simd_registers / held) * arch.simds // waves
    taken = np.ceil((local_bytes + arch.reserved_local_bytes) / arch.local_granule_bytes) * arch.local_granule_bytes
    by_local = np.where(local_bytes > 0, arch.local_bytes // np.maximum(taken, 1), arch.groups)
    return np.minimum.reduce([np.minimum(arch.waves // waves, arch.groups), by_registers, by_local])
