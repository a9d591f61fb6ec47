"""Retrains a platform's model when its measurements have changed."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from aristotle.costmodel.lending import lent_model
from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.storage import OutdatedModelError, StoredModel, load_model, save_model
from aristotle.errors import AristotleError
from aristotle.store import earlier, reading
from aristotle.store.activity import is_collecting
from aristotle.store.checksums import damaged_path, report
from aristotle.store.connection import connect
from aristotle.store.places import PlatformFiles

if TYPE_CHECKING:
    from aristotle.costmodel.model.train import TrainingResult

# A server's request has a time limit, so the server raises here and trains in another process.
before_training: ContextVar[Callable[[], None]] = ContextVar("before_training", default=lambda: None)


def load_current(files: PlatformFiles) -> StoredModel:
    """Raises OutdatedModelError unless the stored model came from the pairs that the database has now."""
    stored = load_model(staging_inputs(files.platform), files.model)
    if files.is_shipped:
        return stored
    if stored.provenance.data != _fingerprint(files) and not (files.is_collected_here and is_collecting()):
        raise OutdatedModelError(f"the measurements have changed since {files.model} was built")
    if count := stored.provenance.damaged_kernels:
        name = files.platform.name
        report(damaged_path(files.database, f"the model of {name} was built without the pairs of {count} kernels"))
    return stored


def retrain(files: PlatformFiles) -> "TrainingResult":
    """A shipped platform's model is part of the installed package, and stays as it is."""
    trained = _trained(files)
    if not files.is_shipped:
        save_model(trained.stored, staging_inputs(files.platform), files.model)
    return trained


def train_on_demand(files: PlatformFiles, why: OutdatedModelError) -> StoredModel:
    """For an answer, which a read-only folder or a full disk must not stop."""
    logging.getLogger("aristotle").warning("Training the model for %s: %s.", files.platform.name, why)
    stored = _trained(files).stored
    with suppress(AristotleError):
        try:
            # Another process may have finished first, and with more pairs.
            return load_current(files)
        except OutdatedModelError:
            save_model(stored, staging_inputs(files.platform), files.model)
    return stored


@contextmanager
def keeping_model(files: PlatformFiles) -> Iterator[None]:
    """Around the adding of one pair, which answers as measured and is not worth minutes of training."""
    inputs = staging_inputs(files.platform)
    try:
        stored = load_model(inputs, files.model)
    except AristotleError:
        stored = None
    was_current = stored is not None and stored.provenance.data == _fingerprint(files)
    yield
    if stored and was_current:
        provenance = stored.provenance._replace(data=_fingerprint(files))
        save_model(stored._replace(provenance=provenance), inputs, files.model)


def _fingerprint(files: PlatformFiles) -> str:
    with connect(files.database) as connection:
        return reading.fingerprint(connection, files.id, files.platform)


def _trained(files: PlatformFiles) -> "TrainingResult":
    # Not at the top, where every prediction would wait for scikit-learn.
    from aristotle.costmodel.model.table import load_table
    from aristotle.costmodel.model.train import train

    with connect(files.database) as connection:
        lacks_checksums = earlier.format_of(connection) == earlier.FORMAT_WITHOUT_CHECKSUMS
    # So that someone who only predicts gets them too. A read-only or damaged file stays as it is.
    with suppress(AristotleError), connect(files.database, create=lacks_checksums):
        pass
    table = load_table(files)
    lent = None if files.is_shipped else lent_model(files.platform.device, len(table.pairs))
    return train(table, lent)._replace(variant_arrays=trained_variants(files))


def trained_variants(files: PlatformFiles) -> dict[str, Any]:
    from aristotle.costmodel.variants.storage import as_arrays
    from aristotle.costmodel.variants.stored import measured_tunings
    from aristotle.costmodel.variants.training import FEWEST_FAMILIES, FEWEST_KERNELS, timed_kernels, train_variants

    with connect(files.database) as connection:
        measured = list(measured_tunings(connection, files.id))
    kernels, families = {(time.description, time.language) for time in measured}, {time.family for time in measured}
    if len(kernels) < FEWEST_KERNELS or len(families) < FEWEST_FAMILIES:
        return {}  # before their features are counted for nothing
    return as_arrays(train_variants(timed_kernels(measured, files.platform)))
