"""The device-independent instruction and memory counts of one variant of a kernel."""

from dataclasses import dataclass


@dataclass(slots=True)
class Demand:
    """For one warp over its whole life, unless a field says otherwise."""

    loads: float = 0
    load_wavefronts: float = 0
    load_sectors: float = 0
    load_lines: float = 0
    scattered_lines: float = 0  # beyond what a request's wavefronts already pay for
    constant_replays: float = 0  # where constant memory is real, it serves one address at a time
    constant_passes: float = 0  # of a constant variable's cache, one for each distinct address
    constant_misses: float = 0
    constant_loads: float = 0  # at one address, which is no operand as it is known only at run time
    constant_pairs: float = 0  # passes that an unrolled loop could join with the next
    stores: float = 0
    store_sectors: float = 0
    store_lines: float = 0
    partial_store_sectors: float = 0
    partial_store_lines: float = 0
    local_accesses: float = 0
    local_wavefronts: float = 0
    copy_turns: float = 0
    copied_cells: float = 0  # by one group
    plain_ops: float = 0
    special_ops: float = 0
    conversions: float = 0  # to float, from a whole word
    narrow_conversions: float = 0
    double_conversions: float = 0
    unpackings: float = 0
    local_load_bytes: float = 0
    index_ops: float = 0
    guard_ops: float = 0
    iterations: float = 0  # of loops that are not unrolled
    runtime_iterations: float = 0
    runtime_loops: float = 0  # the times that such a loop starts
    looped_accesses: float = 0  # those inside such loops
    barriers: float = 0
    # Rounds are the times that a warp must wait for memory before it can ask for more.
    hit_rounds: float = 0
    straight_rounds: float = 0
    fixed_loop_rounds: float = 0
    runtime_loop_rounds: float = 0
    scratch_rounds: float = 0  # of a run-time loop that also reads scratch memory
    revisiting_rounds: float = 0  # which hit only while L1 holds `column_lines`
    fenced_rounds: float = 0  # behind a store that may alias
    fill_rounds: float = 0
    pipelined_rounds: float = 0
    striding_loads: float = 0  # a work-item's next load is on another cache line
    set_striding_loads: float = 0  # and in the same cache set
    # By one group: what it must fetch past the nearest cache, keeps in there, and writes.
    fetched_sectors: float = 0
    fetched_lines: float = 0
    fetched_runs: float = 0
    shared_sectors: float = 0  # the same for all groups, so they mostly hit
    live_lines: float = 0
    column_lines: float = 0  # of an inner loop's column, which an outer loop walks again
    written_sectors: float = 0
    written_lines: float = 0
    # The farthest apart that neighbouring lanes load and store, and the power of two in that distance.
    load_spacing: float = 0
    load_alignment: float = 0
    store_spacing: float = 0
    store_alignment: float = 0
    # For one work-item.
    load_bytes: float = 0
    walk_bytes: float = 0  # the farthest that a work-item's load moves in one iteration
    walk_alignment: float = 0
    addresses: float = 0
    local_addresses: float = 0
    fill_index_ops: float = 0
    guarded_loads: float = 0
    tiles: float = 0
    turns_at_once: float = 0
    held_words: float = 0
    kept_words: float = 0  # hoisted out of loops
    straight_words: float = 0  # loaded in the longest run of straight code
    paced_loops: float = 0
    scratch_bytes: float = 0  # of private arrays
    scratch_moved_bytes: float = 0
    scratch_requests: float = 0  # to private arrays
    lone_scratch_requests: float = 0  # in a loop whose other loads are all staged
    scratch_scattered: float = 0  # the further lines of those whose index differs between work-items
    spilled_words: float = 0
    local_bytes: float = 0  # of the group
