"""Models on disk: `.npz` files of plain arrays, so that loading one runs no code."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints
from zipfile import BadZipFile, ZipFile

import numpy as np

from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS
from aristotle.costmodel.model.features import FACTS, cost_table
from aristotle.costmodel.model.model import Model
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.errors import AristotleError
from aristotle.store.records import Platform

# Raise this when the counts, the costs or the features change meaning. Older models are then rebuilt.
MODEL_VERSION = 2
VARIANTS, VARIANTS_VERSION = "variants.", 2  # the same for the model of variants, whose arrays have this prefix
_SCALING_UNITS = ("issued_per_float", "request_wavefronts")
_DAMAGE = (BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError, zlib.error)


class OutdatedModelError(AristotleError):
    """The model is missing, or was built by an earlier version. It can be rebuilt from the database."""


class Provenance(NamedTuple):
    data: str  # the fingerprint of the measurements that the model stands for
    beats_constant_guess: bool  # on held-out families
    damaged_kernels: int = 0  # whose pairs it had to do without


class StoredModel(NamedTuple):
    model: Model
    provenance: Provenance | None  # None in files that were written before models had one
    # Of the model of variants, if enough were measured. Few answers need it, so `variants/storage.py` assembles it.
    variant_arrays: Mapping[str, Any] = {}


def _inputs(platform: Platform) -> list[str]:
    """A cost means something else where an architecture's own units scale it."""
    arch = architecture_of(platform)
    units = [f"{name} {value}" for name in _SCALING_UNITS if (value := getattr(arch, name)) > 1]
    units += [] if (widths := widths_of(platform.device)) == NVIDIA_WIDTHS else [str(widths)]
    return [*(cost[1] for cost in cost_table(platform)), *FACTS, *units]


def save_model(stored: StoredModel, platform: Platform, path: Path) -> None:
    from aristotle.outputs import write_whole  # not at the top, to keep a prediction's start short

    arrays: dict[str, Any] = {
        "version": MODEL_VERSION,
        "inputs": _inputs(platform),
        **dict(flattened(stored.model, "")),
        **stored.variant_arrays,
        **(stored.provenance._asdict() if stored.provenance else {}),
    }
    content = BytesIO()
    np.savez_compressed(content, **arrays)
    with suppress(OSError):  # writing then fails, and says why
        path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content.getvalue())


def load_model(platform: Platform, path: Path) -> StoredModel:
    if not path.exists():
        raise OutdatedModelError(f"{path} is missing")
    content = path.read_bytes()
    try:
        with ZipFile(BytesIO(content)) as archive:
            # Each member is read whole, so that its checksum is tested before its header is believed.
            arrays = {
                name.removesuffix(".npy"): np.load(BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
            }
        if arrays["version"] > MODEL_VERSION:
            raise AristotleError(f"{path} was built by a later Aristotle; upgrade, or run `aristotle train`")
        # Earlier files also name the generator, but a model is as good as its pairs, which outlast that.
        inputs = [name for name in map(str, arrays["inputs"].tolist()) if not name.startswith("generator ")]
        if arrays["version"] < MODEL_VERSION or inputs != _inputs(platform):
            raise OutdatedModelError(f"{path} was built by an earlier Aristotle")
        provenance = Provenance(*(arrays[field].item() for field in Provenance._fields)) if "data" in arrays else None
        variants = {name: array for name, array in arrays.items() if name.startswith(VARIANTS)}
        if variants and variants[f"{VARIANTS}version"] != VARIANTS_VERSION:
            raise OutdatedModelError(f"{path} was built by another Aristotle")
        return StoredModel(assembled(Model, arrays, ""), provenance, variants)
    except _DAMAGE as error:
        raise AristotleError(f"{path} is damaged ({error}); run `aristotle train` to rebuild it") from None


def flattened(record: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field, value in record._asdict().items():
        yield from (flattened(value, f"{prefix}{field}.") if isinstance(value, tuple) else [(prefix + field, value)])


def assembled(kind: Any, arrays: Mapping[str, Any], prefix: str) -> Any:
    return kind(
        *(
            assembled(inner, arrays, f"{prefix}{field}.") if hasattr(inner, "_fields") else arrays[prefix + field]
            for field, inner in get_type_hints(kind).items()
        )
    )
