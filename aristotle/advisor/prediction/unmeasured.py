"""Platforms that nobody measured. They borrow the model of one that was."""

from functools import cache, cached_property
from math import hypot, log
from typing import TYPE_CHECKING

import numpy as np

from aristotle.advisor.prediction.platforms import PlatformModel, shipped_named
from aristotle.advisor.prediction.probe_figures import ProbeFigures
from aristotle.costmodel.lending import FALLBACK
from aristotle.costmodel.model.inputs import Floats, PairCounts
from aristotle.costmodel.model.model import Forecast, Model
from aristotle.costmodel.sheets.rates import counted_platform, estimated_platform
from aristotle.costmodel.sheets.reading import CountingSheet, DataSheet, shipped_sheets
from aristotle.errors import InputError
from aristotle.ir.vocabulary import Vocabulary
from aristotle.store.places import PlatformFiles
from aristotle.store.reading import MeasuredPair
from aristotle.store.records import Platform

if TYPE_CHECKING:
    from aristotle.costmodel.gathering.stored import GatheringPair
    from aristotle.costmodel.variants.model import VariantModel

# What another device adds to the error of a speed-up, by `benchmarks.accuracy.data_sheets`.
SAME_ARCHITECTURE_MARGIN, OTHER_ARCHITECTURE_MARGIN = log(1.05), log(1.3)


class _Unmeasured(PlatformModel):
    basis = "estimated"
    has_measured_variants = False
    is_users = False

    def __init__(self, platform: Platform) -> None:
        self.name, self.platform, self.lender = platform.name, platform, _lender()

    @property
    def place(self) -> PlatformFiles:  # type: ignore[override]
        raise InputError("platform", f"{self.name} has no measurements; run `aristotle collect` on that device")

    @cached_property
    def model(self) -> Model:
        return self.lender.model

    @cached_property
    def probed(self) -> ProbeFigures:
        return _Borrowed(None)

    def measured(self, key: str) -> list[MeasuredPair]:
        return []


class EstimatedPlatform(_Unmeasured):
    """An NVIDIA GPU, at the rates of its data sheet."""

    def __init__(self, sheet: DataSheet) -> None:
        known = shipped_sheets()[FALLBACK]
        super().__init__(estimated_platform(sheet, _lender().platform, known))
        is_same = sheet.architecture == known.architecture
        self.added_margin = SAME_ARCHITECTURE_MARGIN if is_same else OTHER_ARCHITECTURE_MARGIN

    @cached_property
    def variant_model(self) -> "VariantModel":
        lent = self.lender.variant_model
        return lent._replace(contest_margin=hypot(lent.contest_margin, self.added_margin))

    @cached_property
    def probed(self) -> ProbeFigures:
        return _Borrowed(self.lender)


class CountedPlatform(_Unmeasured):
    """Another maker's GPU. Every forecast lies infinitely far from what was measured."""

    def __init__(self, sheet: CountingSheet) -> None:
        super().__init__(counted_platform(sheet, _lender().platform))
        self.sheet = sheet
        self.doubt = (
            f"no GPU like {self.name} was measured, and NVIDIA's times do not carry over to it; on that device,"
            " `aristotle collect --quick` gives it a model, and `aristotle verify` times one OpenCL kernel"
        )

    @cached_property
    def variant_model(self) -> "VariantModel":
        return self.lender.variant_model

    def forecast(self, counted: PairCounts) -> Forecast:
        return super().forecast(counted)._replace(extrapolation=np.full(len(counted.facts), np.inf))

    def unmeasured(self, facts: Floats, words: Vocabulary) -> str:
        return self.doubt or ""


class _Borrowed(ProbeFigures):
    """The cost of a launch depends on the host, so only the model of gathering is lent."""

    def __init__(self, lender: PlatformModel | None) -> None:
        self._lender, self.launch_overheads_us = lender, {}

    @cached_property
    def gathering_pairs(self) -> "list[GatheringPair]":
        return self._lender.probed.gathering_pairs if self._lender else []

    @cached_property
    def gathering(self) -> Model | None:
        return self._lender.probed.gathering if self._lender else None


def _lender() -> PlatformModel:
    lender = shipped_named(FALLBACK)
    assert lender
    return lender


@cache
def from_sheet(sheet: DataSheet | CountingSheet) -> PlatformModel:
    return EstimatedPlatform(sheet) if isinstance(sheet, DataSheet) else CountedPlatform(sheet)
