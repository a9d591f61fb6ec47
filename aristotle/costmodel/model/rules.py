"""The composition rules: costs add up within a resource, and resources overlap."""

from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats, Inputs


class Estimate(NamedTuple):
    costs: Floats  # in nanoseconds, by pair, variant and cost
    resources: Floats  # by pair, variant and resource
    log_times: Floats  # by pair and variant

    @property
    def log_speedups(self) -> Floats:
        return self.log_times[:, 0] - self.log_times[:, 1]


class Rules(NamedTuple):
    multiples: Floats  # of each cost's probed time
    overlap: Floats  # the power p of the norm over resources: at 1 they add up, at infinity the slowest decides
    members: Floats  # by cost and resource: 1 where the cost uses the resource. Resource 0 is the launch.

    def estimate(self, costs: Floats) -> Estimate:
        scaled = costs * self.multiples
        resources = scaled @ self.members
        slowest = resources[..., 1:].max(axis=-1)
        shares = resources[..., 1:] / slowest[..., None]
        running = slowest * (shares**self.overlap).sum(axis=-1) ** (1 / self.overlap)
        return Estimate(scaled, resources, np.log(resources[..., 0] + running))

    def slopes(self, estimate: Estimate) -> Floats:
        """Of each log time, against the logarithm of each multiple and then of the overlap."""
        times = np.exp(estimate.log_times)[..., None]
        running = times - estimate.resources[..., :1]
        shares = np.maximum(estimate.resources[..., 1:] / running, 1e-12)
        by_resource = np.concatenate([np.ones_like(times), shares ** (self.overlap - 1)], axis=-1)
        by_overlap = running * (shares**self.overlap * np.log(shares)).sum(axis=-1, keepdims=True)
        slopes: Floats = np.concatenate([by_resource @ self.members.T * estimate.costs, by_overlap], axis=-1) / times
        return slopes


def first_rules(inputs: Inputs) -> Rules:
    """From the probes alone, before any pair is measured."""
    return Rules(
        np.array([cost[2] for cost in inputs.costs], dtype=float),
        np.array(inputs.overlap),
        np.equal.outer([cost[0] for cost in inputs.costs], inputs.resources).astype(float),
    )
