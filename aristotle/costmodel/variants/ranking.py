"""The estimated times of all the tunings of a kernel that fit a device."""

from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.variants.candidates import candidate_tunings
from aristotle.costmodel.variants.model import VariantModel, fact_table, features_of
from aristotle.costmodel.variants.outline import KernelOutline
from aristotle.ir.tree import Language
from aristotle.ir.tuning import Tuning
from aristotle.store.records import Platform

_FINALISTS = 60  # of each kind, by the rules; only they go through the trees


class VariantEstimates(NamedTuple):
    given_us: float
    tunings: list[Tuning]  # the fastest first
    us: Floats
    margins: Floats  # half the width of each speed-up's 90% interval, in its logarithm


def estimated(outline: KernelOutline, language: Language, platform: Platform, model: VariantModel) -> VariantEstimates:
    tunings = candidate_tunings(outline, False) + candidate_tunings(outline, True)
    features = features_of(outline, tunings, language, platform)
    facts, table = features.facts, fact_table(features)
    log_ns = model.by_rules(features.costs)
    order = np.argsort(log_ns, kind="stable")
    order = order[(order > 0) & features.fits[order]]
    kinds = 2 * facts["is_free"][order] + (facts["local_bytes"][order] > 0)
    finalists = np.concatenate([[0], *(order[kinds == kind][:_FINALISTS] for kind in range(4))])
    forecast = model.forecast(features.costs, table, finalists)
    corrections, margins = forecast.log_ns - log_ns[finalists], np.full(len(log_ns), forecast.margins.max())
    margins[finalists] = forecast.margins
    # The others are corrected as the finalists are at worst, so that none of them can win unexamined.
    log_ns += np.max(corrections[1:], initial=0)
    log_ns[finalists] += corrections - np.max(corrections[1:], initial=0)
    order, us = order[np.argsort(log_ns[order], kind="stable")], np.exp(log_ns) / 1000
    ranked = [tunings[place - 1] for place in order.tolist()]
    return VariantEstimates(float(us[0]), ranked, us[order], margins[order])
