"""A variant of a kernel as a value that can be stored and printed: a list of steps, and a launch."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


def _canonical(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True, allow_nan=False)


class Step(NamedTuple):
    """One change to a kernel, such as `Step.of("outputs", x=4, y=1)`. Equal steps have the same JSON.

    A step lists the kernel's arrays that it acts on in the parameter `arrays`, and names them nowhere else. So a
    step that is not known can still be moved to a kernel whose arrays have other names.
    """

    name: str
    parameters_json: str

    @classmethod
    def of(cls, name: str, /, **parameters: Any) -> "Step":
        if "step" in parameters:
            raise ValueError("`step` holds a step's name in its JSON, so it cannot be a parameter")
        return cls(name, _canonical(parameters))

    @classmethod
    def from_dict(cls, value: Mapping[str, Any]) -> "Step":
        parameters = {**value}
        return cls.of(parameters.pop("step"), **parameters)

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(json.loads(self.parameters_json))

    def to_dict(self) -> dict[str, Any]:
        return {"step": self.name, **self.parameters}

    def renamed(self, arrays: Mapping[str, str]) -> "Step":
        parameters = self.parameters
        if "arrays" in parameters:
            parameters["arrays"] = [arrays.get(array, array) for array in parameters["arrays"]]
        return Step.of(self.name, **parameters)


class LaunchShape(NamedTuple):
    """In work-items, with three sizes each."""

    grid: tuple[int, ...]
    group: tuple[int, ...]


class KernelVariant(NamedTuple):
    """`KernelVariant()` is the kernel as given."""

    steps: tuple[Step, ...] = ()
    launch: LaunchShape | None = None  # None for the description's own

    def renamed(self, arrays: Mapping[str, str]) -> "KernelVariant":
        return self._replace(steps=tuple(step.renamed(arrays) for step in self.steps)) if arrays else self


def steps_json(steps: Sequence[Step]) -> str:
    """Canonical: no spaces, and in each step first its name and then its parameters in sorted order."""
    return json.dumps([step.to_dict() for step in steps], separators=(",", ":"))


def parse_steps(text: str) -> tuple[Step, ...]:
    return tuple(map(Step.from_dict, json.loads(text)))
