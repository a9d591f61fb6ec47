"""Models on disk: `.npz` files of plain arrays, so that loading one runs no code."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_type_hints
from zipfile import BadZipFile, ZipFile

import numpy as np

from aristotle.costmodel.model.inputs import Inputs
from aristotle.costmodel.model.model import Model
from aristotle.errors import AristotleError

# Raise this when the counts, the costs or the features change meaning. Older models are then rebuilt.
MODEL_VERSION = 4
VARIANTS, VARIANTS_VERSION = "variants.", 2  # the same for the model of variants, whose arrays have this prefix
_DAMAGE = (BadZipFile, EOFError, LookupError, OSError, RuntimeError, StopIteration, TypeError, ValueError, zlib.error)


class OutdatedModelError(AristotleError):
    """The model is missing, or was built by an earlier version. It can be rebuilt from the database."""


class Provenance(NamedTuple):
    data: str  # the fingerprint of the measurements that the model stands for
    beats_constant_guess: bool  # on held-out families
    damaged_kernels: int = 0  # whose pairs it had to do without


class StoredModel(NamedTuple):
    model: Model
    provenance: Provenance
    # Of the model of variants, if enough were measured. Few answers need it, so `variants/storage.py` assembles it.
    variant_arrays: Mapping[str, Any] = {}


def save_model(stored: StoredModel, inputs: Inputs, path: Path) -> None:
    from aristotle.outputs import write_whole  # not at the top, to keep a prediction's start short

    arrays: dict[str, Any] = {
        "version": MODEL_VERSION,
        "inputs": inputs.names,
        **dict(flattened(stored.model, "")),
        **stored.variant_arrays,
        **stored.provenance._asdict(),
    }
    content = BytesIO()
    np.savez_compressed(content, **arrays)
    with suppress(OSError):  # writing then fails, and says why
        path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content.getvalue())


def load_model(inputs: Inputs, path: Path) -> StoredModel:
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
        if arrays["version"] < MODEL_VERSION or arrays["inputs"].tolist() != inputs.names:
            raise OutdatedModelError(f"{path} was built by an earlier Aristotle")
        provenance = Provenance(*(arrays[field].item() for field in Provenance._fields))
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
    if isinstance(kind, UnionType):
        # The members of a union differ in their last field.
        kind = next(
            each for each in get_args(kind) if any(name.startswith(prefix + each._fields[-1]) for name in arrays)
        )
    if not hasattr(kind, "_fields"):
        return arrays[prefix.removesuffix(".")]
    return kind(*(assembled(inner, arrays, f"{prefix}{field}.") for field, inner in get_type_hints(kind).items()))
