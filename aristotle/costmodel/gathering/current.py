"""A platform's model of gathering, which is trained again when its `gathering` probe has other rows."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from aristotle.costmodel.gathering.features import gathering_inputs
from aristotle.costmodel.gathering.stored import GatheringPair, are_enough, fingerprint
from aristotle.costmodel.lending import lender
from aristotle.costmodel.model.model import Model
from aristotle.costmodel.model.storage import StoredModel, load_model, save_model
from aristotle.errors import AristotleError
from aristotle.store.places import PlatformFiles, user_models
from aristotle.store.records import Platform


def gathering_path(files: PlatformFiles) -> Path:
    return files.model.with_suffix(".gathering.npz")


def gathering_model(
    files: PlatformFiles, pairs: Sequence[GatheringPair], before_training: Callable[[], None]
) -> Model | None:
    """None until enough pairs are measured. A new one goes to the user's folder, also for a shipped platform."""
    if not are_enough(pairs):
        return None
    platform, path = files.platform, gathering_path(files)
    inputs, own = gathering_inputs(platform), user_models() / path.name
    for kept in dict.fromkeys((path, own)):
        with suppress(AristotleError):
            model, provenance, _ = load_model(inputs, kept)
            if provenance.data == fingerprint(pairs, platform):
                return model
    before_training()
    logging.getLogger("aristotle").warning("Training the model of gathering for %s.", platform.name)
    stored = trained_gathering(pairs, platform, _lent(platform))
    with suppress(AristotleError):  # a read-only folder must not stop an answer
        save_model(stored, inputs, own)
    return stored.model


def trained_gathering(pairs: Sequence[GatheringPair], platform: Platform, lent: Model | None = None) -> StoredModel:
    # Not at the top, where every prediction would wait for scikit-learn.
    from aristotle.costmodel.gathering.training import gathering_table
    from aristotle.costmodel.model.train import train

    return train(gathering_table(pairs, platform), lent).stored


def _lent(platform: Platform) -> Model | None:
    if not platform.device.is_nvidia_gpu:
        return None
    files = lender()
    return load_model(gathering_inputs(files.platform), gathering_path(files)).model
