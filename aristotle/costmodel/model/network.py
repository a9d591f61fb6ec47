"""Small neural networks as plain arrays. Unlike trees they are continuous, so near kernels get near corrections."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.costmodel.model.inputs import Floats

Singles = NDArray[np.float32]


class Scaling(NamedTuple):
    """Of the columns that varied in training. An input beyond their range counts as its end."""

    columns: NDArray[np.intp]
    least: Floats
    most: Floats
    mean: Floats
    spread: Floats

    def __call__(self, rows: Floats) -> Singles:
        inside = np.minimum(np.maximum(rows[:, self.columns], self.least), self.most)
        return np.arcsinh(((inside - self.mean) / self.spread).astype(np.float32))


class Layer(NamedTuple):
    """The first axis is the member of the ensemble."""

    weights: Singles
    biases: Singles

    def __call__(self, inputs: Singles) -> Singles:
        return inputs @ self.weights + self.biases


class Network(NamedTuple):
    scaling: Scaling
    first: Layer
    second: Layer
    last: Layer
    unit: Floats  # it learns the arcsinh of its target over this, so that a few wild kernels do not pull the others
    reach: Floats  # and gives no more than this, in either direction

    def predict(self, rows: Floats) -> Floats:
        hidden = np.maximum(self.second(np.maximum(self.first(self.scaling(rows)), 0)), 0)
        learnt = self.last(hidden)[..., 0].mean(axis=0, dtype=float)
        return np.asarray(np.sinh(learnt.clip(-self.reach, self.reach)) * self.unit)
