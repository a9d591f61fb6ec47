"""A kernel's atomics at one launch: which can be gathered, and all that its time depends on."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.tally import tally
from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS, Widths
from aristotle.costmodel.gathering.contention import Contention, contention
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.binding import Binding
from aristotle.frontend.source.describing import item_ops
from aristotle.ir.trace import MemoryAccess
from aristotle.ir.unknowns import EXCHANGED, has_unknown
from aristotle.transform.gathering.picks import AtomicSite
from aristotle.transform.gathering.sampling import DataAssumption
from aristotle.transform.gathering.targets import find_targets
from aristotle.transform.gathering.windows import Window, window_of
from aristotle.transform.plan.plan import NAIVE

UNIFORM, HOT, RARE = DataAssumption(), DataAssumption(hot_share=1), DataAssumption(passing_share=0.01)
# Local memory that a kernel can declare on any device.
_MOST_LOCAL_BYTES = 48 * 1024
# Below this many updates for each address of a group, there is nothing to gather.
_LEAST_SHARING = 1.5


class NonAtomicWork(NamedTuple):
    """A kernel without its atomics. From `loads` on, for one work-item."""

    groups: float
    group_items: float
    moved_bytes: float
    loads: float  # with stores
    wavefronts: float
    sectors: float  # of a warp
    rounds: float  # of waiting for memory
    plain_ops: float
    special_ops: float


class GatheringWork(NamedTuple):
    rest: NonAtomicWork
    gathered: tuple[Contention, ...]
    left: tuple[Contention, ...] = ()  # the arrays whose atomics stay as they are
    widths: Widths = NVIDIA_WIDTHS  # by which all this is counted


class AtomicsAnalysis:
    """Raises UnreadableError as an analysis does."""

    def __init__(self, analysis: Analysis, widths: Widths = NVIDIA_WIDTHS) -> None:
        self.analysis, self.widths = analysis, widths
        targets = find_targets(analysis.trace, analysis.unit)
        self.bind = Binding(analysis.trace, analysis.facts)
        found = (window_of(target, self.bind, analysis.launch.bins) for target in targets)
        self.windows = {window.name: window for window in found if window}
        self._counted: dict[tuple[str, DataAssumption], Contention] = {}

    def by(self, widths: Widths) -> "AtomicsAnalysis":
        return self if widths == self.widths else AtomicsAnalysis(self.analysis, widths)

    def contention(self, name: str, data: DataAssumption) -> Contention:
        sites = self.windows[name].sites
        data = DataAssumption(
            data.hot_share * any(site.picks for site in sites),
            data.passing_share if any(site.is_conditional for site in sites) else 1,
        )
        if (name, data) not in self._counted:
            self._counted[name, data] = contention(self.windows[name], self.bind, data, self.widths)
        return self._counted[name, data]

    def work(self, names: Collection[str], data: DataAssumption) -> GatheringWork:
        gathered = tuple(self.contention(name, data) for name in names)
        left = tuple(self.contention(name, data) for name in self.windows if name not in names)
        return GatheringWork(self.rest, gathered, left, self.widths)

    def kinds_of_data(self, names: Collection[str]) -> dict[str, DataAssumption]:
        """The ends of what these arrays' contention can be. Empty if data has no say."""
        sites = [site for name in names for site in self.windows[name].sites]
        has_picks = any(pick.count > 1 for site in sites for pick in site.picks)
        others = {"hot": HOT} if has_picks else {}
        others |= {"rare": RARE} if any(site.is_conditional for site in sites) else {}
        return {"uniform": UNIFORM, **others} if others else {}

    def is_contended(self, name: str) -> bool:
        """Whether, for some data, a group updates an address more than once."""
        counted = self.contention(name, HOT)
        return counted.direct.updates >= _LEAST_SHARING * counted.flush.updates

    def local_bytes(self, names: Collection[str]) -> int:
        return sum(self.windows[name].local_bytes for name in names)

    def room_bytes(self, device_bytes: int) -> int:
        return min(device_bytes, _MOST_LOCAL_BYTES) - sum(self.analysis.local_bytes.values())

    def obstacle(self, window: Window, device_bytes: int) -> str | None:
        """Why an array is not gathered, if it is not."""
        words = self.analysis.words
        if not self.is_contended(window.name):
            return f"the updates of a {words.group} go to different addresses, so there is nothing to gather"
        if window.target.obstacle is None and any(map(self._is_elected, window.sites)):
            return f"the {words.item}s elect one of them to update it, so its contention cannot be counted"
        room = self.room_bytes(device_bytes)
        if window.target.obstacle is None and window.local_bytes > room:
            fix = "; if the data uses fewer, give --bins" if any(site.picks for site in window.sites) else ""
            space = f"{room:,} bytes of {words.local_memory}"
            return f"a {words.group} can reach {window.cells:,} bins, which do not fit in {space}{fix}"
        return window.target.obstacle

    def _is_elected(self, site: AtomicSite) -> bool:
        """As when a warp joins its updates by votes and shuffles, and a leader makes them."""
        tests = (test for test in site.source_access.context.guard if test.op == "==" and has_unknown(test))
        return EXCHANGED in self.analysis.trace.unknowns.sources(tests)

    @cached_property
    def rest(self) -> NonAtomicWork:
        facts, reading = self.analysis.facts, self.analysis.reading
        asked, moved = Demand(), 0.0
        others = [
            access
            for access, events in reading.accesses.items()
            if not any(isinstance(event, MemoryAccess) and event.mode == "atomic" for event in events)
        ]
        if reading.kernel and others:
            streams = Streams(replace(reading.kernel, accesses=tuple(others)), self.widths)
            asked = tally(streams, NAIVE)
            moved = sum(footprint.total_bytes for footprint in streams.footprints.values())
        rounds = asked.straight_rounds + asked.fixed_loop_rounds + asked.runtime_loop_rounds + asked.fenced_rounds
        rounds += asked.scratch_rounds
        return NonAtomicWork(
            prod(facts.groups),
            prod(facts.group),
            moved,
            asked.loads + asked.stores,
            asked.load_wavefronts + asked.stores,
            asked.load_sectors + asked.store_sectors,
            rounds,
            *item_ops(self.bind),
        )


@lru_cache(maxsize=4)
def survey_of(analysis: Analysis) -> AtomicsAnalysis:
    """Hints, hovers and platforms ask about one kernel in a row."""
    return AtomicsAnalysis(analysis)
