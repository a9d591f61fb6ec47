"""Aristotle predicts whether staging arrays in local (CUDA: shared) memory speeds up a kernel.

The names in `__all__` are the public Python interface. The subpackages are internal.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from aristotle.advisor.prediction.answer import ArrayPrediction, Best, Prediction, TileAdvice, Variant
from aristotle.errors import AristotleError, InputError

__all__ = [
    "AristotleError",
    "ArrayPrediction",
    "Best",
    "InputError",
    "Prediction",
    "TileAdvice",
    "Variant",
    "predict",
    "tune",
]


def predict(
    maps: Sequence[str | int | Mapping[str, Any]] | None = None,
    *,
    source: str | None = None,
    language: str | None = None,
    kernel: str | None = None,
    defines: Mapping[str, str | int] | Sequence[str] | None = None,
    bins: int | None = None,
    platform: str | None = None,
    grid: Sequence[int] | int | str | None = None,
    group: Sequence[int] | int | str | None = None,
    blocks: Sequence[int] | int | str | None = None,
    block: Sequence[int] | int | str | None = None,
    args: Mapping[str, int] | None = None,
    runtime_args: Sequence[str] | bool | None = None,
    guard: str | None = None,
    ops: Mapping[str, int | str] | int | str | None = None,
    may_alias: bool | None = None,
    unrolled: Sequence[str] | None = None,
    operands: Sequence[str] | None = None,
    unsigned: Sequence[str] | None = None,
    scratch: Mapping[str, Any] | None = None,
    best: bool | None = None,
) -> Prediction:
    """The answer of `POST /predict` to a request with these fields, which docs/reference/answer.md explains.

    Give `maps`, or the `source` of a kernel. Source given here can include no file.

    >>> predict(["MAP-205", "MAP-302"], platform="h100").verdict
    'gain'

    Raises InputError, which names the field, for a bad request.
    """
    request = dict(locals())  # the parameters, which are named as the request's fields
    from aristotle.advisor.prediction.request import answer_request

    return answer_request(request)


def tune(
    source: str,
    *,
    language: str | None = None,
    kernel: str | None = None,
    defines: Mapping[str, str | int] | Sequence[str] | None = None,
    bins: int | None = None,
    platform: str | None = None,
    grid: Sequence[int] | int | str | None = None,
    group: Sequence[int] | int | str | None = None,
    blocks: Sequence[int] | int | str | None = None,
    block: Sequence[int] | int | str | None = None,
    args: Mapping[str, int] | None = None,
    free_launch: bool = False,
) -> dict[str, Any]:
    """The answer of `POST /tune`: the `source` with the kernel's fastest variant, and its launch and figures.

    Raises InputError, which names the field, for a bad request.
    """
    request = {field: value for field, value in locals().items() if value is not None and field != "free_launch"}
    from aristotle.advisor.prediction.request import platform_of_request
    from aristotle.advisor.rewriting.requests import answer_tune

    platform_model, _ = platform_of_request(request)
    return answer_tune({"source": "", **request}, platform_model, free_launch)
