"""Ranks what can become of a kernel with tiles of its own: the kernel without them, and its tuned variants."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from math import hypot, log, prod
from typing import NamedTuple

from aristotle.advisor.prediction.answer import Variant
from aristotle.advisor.prediction.as_written import own_tiles_effect
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.search import RankedTuning, Ranking, search
from aristotle.advisor.prediction.untiled import untiled_draft, untiled_of, with_exact_baseline
from aristotle.codegen.drafts import Draft, tuning_draft
from aristotle.costmodel.model.scores import THRESHOLD, interval_around, is_sure_gain, rounded
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.description import as_shape, shape_sides, shape_text
from aristotle.ir.steps import Step
from aristotle.ir.trace import Barrier
from aristotle.ir.tuning import Tuning
from aristotle.transform.legality.reverting import RevertedKernel
from aristotle.transform.legality.unstaging import UnstagedKernel
from aristotle.transform.refusals import RefusalError

_MOST_KEPT_BYTES = 64  # for each work-item; more would leave room for fewer groups than the model counts on
_MOST_ATTEMPTS = 4


class Retiled(NamedTuple):
    tuning: Tuning | None  # None only removes the tiles
    variant: Variant  # whose speed-up is over the kernel as given

    @property
    def is_sure_gain(self) -> bool:
        speedup, interval = self.variant.speedup, self.variant.interval
        return bool(speedup and interval and is_sure_gain(speedup, interval))


class Retiling:
    """Raises RefusalError with the reason."""

    def __init__(self, analysis: Analysis, platform_model: PlatformModel, plain_us: float | None = None) -> None:
        self.given, self.platform_model, self.untiled = analysis, platform_model, untiled_of(analysis)
        self.kept_bytes = sum(analysis.local_bytes.values()) if self.untiled.flag else 0
        self._check_weighable()
        plain = self.untiled.analysis
        reading = plain.reading
        if reading.kernel is None or reading.unfollowed or reading.is_ranged:
            raise RefusalError("without its tiles, an index or a loop's length depends on data")
        effect = own_tiles_effect(with_exact_baseline(analysis), platform_model)
        self._plain_us, self._margin = plain_us or effect.plain_us, effect.margin
        self.given_us = self._plain_us / effect.speedup
        self.ranking: Ranking | None = None
        try:
            self.ranking = search(plain, platform_model, self._plain_us)
            self.obstacle = self.ranking.doubt
        except RefusalError as error:
            self.obstacle = str(error)

    @property
    def is_chunked(self) -> bool:
        """Whether its loops stay cut into the chunks of its own tiles, which other tiles must then fit."""
        barriers = (event for event in self.given.trace.events if isinstance(event, Barrier))
        return isinstance(self.untiled.step, UnstagedKernel) and any(barrier.context.loops for barrier in barriers)

    def _check_weighable(self) -> None:
        step, words, group = self.untiled.step, self.given.words, self.given.facts.group
        if isinstance(step, UnstagedKernel) and step.keeps_barriers:
            raise RefusalError(f"{words.item}s also communicate through {words.local_memory}")
        if isinstance(step, RevertedKernel) and step.launch.group and as_shape(step.launch.group) != group:
            raise RefusalError(f"it was staged for {words.groups_of(shape_text(step.launch.group))}; give that --group")
        if self.kept_bytes > _MOST_KEPT_BYTES * prod(group):
            raise RefusalError(f"the original code would stay as a fallback, with its {self.kept_bytes:,} bytes")

    def unchanged(self) -> Variant:
        grid = shape_sides(self.given.facts.grid)
        launch = {"grid": grid, "group": self.given.facts.group[: len(grid)]}
        return Variant(
            us=rounded(self.given_us),
            speedup=1.0,
            interval=(1.0, 1.0),
            basis=self.platform_model.basis,
            steps=(),
            **launch,
        )

    def draft(self, tuning: Tuning | None) -> Draft:
        """Raises RefusalError with the reason."""
        room = self.platform_model.platform.device.local_bytes - self.kept_bytes
        further = tuning_draft(self.untiled.analysis, tuning, room) if tuning else None
        return untiled_draft(self.untiled, self.platform_model, further)

    def candidates(self, is_free: bool, has_local: bool, is_writable: bool = True) -> Iterator[Retiled]:
        """The fastest first. A fallback needs the caller's launch."""
        plain = [] if has_local else [self._retiled(None)]
        ranked = self.ranking.candidates(is_free and not self.untiled.flag, has_local) if self.ranking else ()
        for each in islice(ranked, _MOST_ATTEMPTS):
            if plain and self._plain_us < THRESHOLD * each.us:
                yield plain.pop()
            if self.ranking and (not is_writable or self.ranking.is_writable(each.tuning)):
                yield self._retiled(each)
        yield from plain

    def choices(self, is_free: bool, is_writable: bool = True) -> list[Retiled]:
        """What `tune` tries to write, in that order."""
        sides = (self.candidates(free, local, is_writable) for free in {False, is_free} for local in (False, True))
        gains = (
            each for side in sides for each in takewhile(lambda each: (each.variant.speedup or 0) > THRESHOLD, side)
        )
        sure = {each.tuning: each for each in gains if each.is_sure_gain}
        return sorted(sure.values(), key=lambda each: each.variant.us or 0)

    def _retiled(self, ranked: RankedTuning | None) -> Retiled:
        given, steps = self.unchanged(), [Step.of("unstage", arrays=list(self.untiled.step.arrays))]
        us, margin, grid, group = self._plain_us, self._margin, given.grid, given.group
        if ranked and self.ranking:
            us, margin = ranked.us, hypot(margin, log(ranked.interval[1] / ranked.speedup))
            steps += ranked.tuning.steps(self.ranking.kernel.group)
            with suppress(RefusalError):  # which the draft will raise again
                grid, group = self.ranking.launch_of(ranked.tuning) or (grid, group)
        speedup, dimensions = self.given_us / us, max(len(given.grid), len(shape_sides(grid)))
        variant = Variant(
            us=rounded(us),
            speedup=rounded(speedup),
            interval=interval_around(speedup, margin),
            basis=self.platform_model.basis,
            steps=tuple(step.to_dict() for step in steps),
            grid=grid[:dimensions],
            group=group[:dimensions],
        )
        return Retiled(ranked.tuning if ranked else None, variant)
