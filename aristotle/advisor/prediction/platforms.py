"""The platforms that were measured: the shipped ones, and those that the user collected or imported."""

from functools import cache, cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from aristotle.advisor.prediction.answer import Basis
from aristotle.advisor.prediction.probe_figures import ProbeFigures
from aristotle.codegen.generate import GENERATOR_VERSION
from aristotle.costmodel.current import before_training, load_current, train_on_demand
from aristotle.costmodel.lending import FALLBACK
from aristotle.costmodel.model.features import has_own_tiles, staging_inputs
from aristotle.costmodel.model.inputs import Floats, PairCounts
from aristotle.costmodel.model.model import Forecast, Model
from aristotle.costmodel.model.outside import Accuracy, leave_one_map_out
from aristotle.costmodel.model.storage import OutdatedModelError, StoredModel
from aristotle.costmodel.model.trust import unmeasured
from aristotle.errors import AristotleError, InputError
from aristotle.ir.vocabulary import Vocabulary
from aristotle.store import reading
from aristotle.store.checksums import DamagedError, report
from aristotle.store.connection import connect
from aristotle.store.outside import outside_pairs
from aristotle.store.places import (
    PlatformFiles,
    shipped_databases,
    shipped_place,
    user_database,
    user_models,
    user_places_and_damage,
)
from aristotle.store.records import MAIN_RUN, OutsidePair, Platform

if TYPE_CHECKING:
    from aristotle.costmodel.variants.model import VariantModel

_OTHER_DEVICE = 1.5  # widens the interval of rules that were fitted on another
# Reading all keys pays only in a process that looks many kernels up.
_LOOK_UPS_BEFORE_READING_KEYS = 16


class PlatformModel:
    """A platform, with its model and its measurements loaded when first needed."""

    basis: Basis = "modelled"  # of what is not measured
    added_margin = 0.0  # to the logarithm of each interval, for a model that was trained on another device
    doubt: str | None = None  # why no time can be told, whatever the kernel

    def __init__(self, place: PlatformFiles) -> None:
        self.place = place
        self.name = place.platform.name
        self._look_ups = count()

    @cached_property
    def platform(self) -> Platform:
        return self.place.platform

    @cached_property
    def resources(self) -> list[str]:
        return staging_inputs(self.platform).resources

    @cached_property
    def totals(self) -> reading.Totals:
        with connect(self.place.database) as connection:
            return reading.totals(connection, self.place.id)

    @cached_property
    def model(self) -> Model:
        return self._stored_model.model

    @property
    def is_users(self) -> bool:
        return not self.place.is_shipped

    def forecast(self, counted: PairCounts) -> Forecast:
        return self.model.forecast(counted, self.added_margin, has_own_tiles(counted))

    def unmeasured(self, facts: Floats, words: Vocabulary) -> str:
        """Why a pair that lies far outside what was measured has no verdict."""
        return unmeasured(facts, staging_inputs(self.platform).facts, self.model.envelope, self.name, words)

    @cached_property
    def _stored_model(self) -> StoredModel:
        try:
            return load_current(self.place)
        except OutdatedModelError as error:
            if self.place.is_shipped:
                raise AristotleError(f"{error}; reinstall Aristotle") from None
            before_training.get()()
            return train_on_demand(self.place, error)

    @property
    def has_measured_variants(self) -> bool:
        return bool(self._stored_model.variant_arrays)

    @cached_property
    def variant_model(self) -> "VariantModel":
        """Without measured variants, the rules that were fitted on the fallback, at this platform's rates."""
        from aristotle.costmodel.variants.model import VariantModel  # a request for MAPs has no need of it
        from aristotle.costmodel.variants.storage import from_arrays

        if self.has_measured_variants:
            return from_arrays(self._stored_model.variant_arrays)
        if self.name == FALLBACK or not (fallback := shipped_named(FALLBACK)):
            return VariantModel()
        fitted = fallback.variant_model
        return VariantModel(fitted.rules, None, None, *[_OTHER_DEVICE * fitted.rules_margin] * 3)

    @cached_property
    def beats_constant_guess(self) -> bool:
        try:
            return self._stored_model.provenance.beats_constant_guess
        except InputError:  # too few pairs or families for a model
            return False

    @property
    def probed(self) -> ProbeFigures:
        path = user_database()
        return _probed(self, path, path.stat().st_mtime_ns) if path.exists() else _probed(self, None, 0)

    @cached_property
    def _keys(self) -> frozenset[str] | None:
        with connect(self.place.database) as connection:
            return reading.kernel_keys(connection, self.place.id)

    def measured(self, key: str) -> list[reading.MeasuredPair]:
        if next(self._look_ups) >= _LOOK_UPS_BEFORE_READING_KEYS and self._keys and key not in self._keys:
            return []
        with connect(self.place.database) as connection:
            pairs = reading.pairs(connection, self.place.id, self.platform.recipe, key)
        return [pair for pair in pairs if pair.run == MAIN_RUN]

    def summary(self) -> dict[str, Any]:
        _, device, rates, recipe = self.place.platform
        source = "shipped" if self.place.is_shipped else "collected" if self.place.is_collected_here else "imported"
        return {
            "name": self.name,
            "shipped": self.place.is_shipped,
            "source": source,
            "other_recipe": False,
            "device": device.name,
            "kind": device.kind,
            "compute_units": device.compute_units,
            "driver": device.driver,
            "runtime": device.runtime,
            "local_bytes": device.local_bytes,
            "generator": GENERATOR_VERSION,
            "recipe": recipe._asdict(),
            "rates": rates._asdict(),
            **self.totals._asdict(),
            "origins": self._origins,
        }

    @cached_property
    def _origins(self) -> list[dict[str, Any]]:
        with connect(self.place.database) as connection:
            return [origin._asdict() for origin in reading.origins(connection, self.place.id)]


class ExternalPlatform(PlatformModel):
    """Measured by other people with another recipe. Whatever needs the device's limits or rates is refused."""

    @cached_property
    def platform(self) -> Platform:
        raise InputError(
            "platform",
            f"{self.name} was measured with another recipe, and its limits and rates are not known;"
            " it answers only for the catalogue's MAPs, so choose another platform",
        )

    @cached_property
    def pairs(self) -> list[OutsidePair]:
        with connect(self.place.database) as connection:
            return outside_pairs(connection, self.place.id)

    @cached_property
    def accuracy(self) -> Accuracy | None:
        return leave_one_map_out(self.pairs)

    @cached_property
    def totals(self) -> reading.Totals:
        return reading.Totals(len(self.pairs), 0, 0)

    def measured(self, key: str) -> list[reading.MeasuredPair]:
        return []

    def summary(self) -> dict[str, Any]:
        unknown = ("compute_units", "driver", "runtime", "local_bytes", "generator", "recipe", "rates")
        return super().summary() | dict.fromkeys(unknown) | {"other_recipe": True}


@lru_cache(maxsize=32)
def _probed(platform_model: PlatformModel, elsewhere: Path | None, _state_of_file: int) -> ProbeFigures:
    return ProbeFigures(platform_model.place, elsewhere)


@cache
def _shipped_in(database: Path) -> PlatformModel | None:
    return PlatformModel(place) if (place := shipped_place(database)) else None


@cache
def _shipped_files() -> dict[str, Path]:
    return {database.stem: database for database in shipped_databases()}


def shipped_named(name: str) -> PlatformModel | None:
    return _shipped_in(_shipped_files()[name]) if name in _shipped_files() else None


def shipped() -> tuple[PlatformModel, ...]:
    return tuple(filter(None, map(_shipped_in, _shipped_files().values())))


def collected() -> tuple[PlatformModel, ...]:
    """Those of our own recipes with enough pairs to answer from: the latest first, then the imported ones."""
    return tuple(stored for stored in user_platforms().answering if not isinstance(stored, ExternalPlatform))


class UserPlatforms(NamedTuple):
    answering: tuple[PlatformModel, ...]
    damage: DamagedError | None  # that keeps another from answering


def user_platforms() -> UserPlatforms:
    files = (user_database(), user_models())
    return _stored_when(*((str(path), path.stat().st_mtime_ns) for path in files if path.exists()))


@lru_cache(maxsize=1)
def _stored_when(*_state_of_files: object) -> UserPlatforms:
    places, damage = user_places_and_damage()
    answering = []
    for place in (place for place in places if not place.is_outside):
        with connect(place.database) as connection:
            try:
                if reading.has_enough_pairs(connection, place.id):
                    answering.append(PlatformModel(place))
            except DamagedError as error:
                damage = error
    outside = sorted((place for place in places if place.is_outside), key=lambda place: place.platform.name)
    return UserPlatforms((*answering, *map(ExternalPlatform, outside)), damage)


def known_platforms() -> tuple[PlatformModel, ...]:
    answering, damage = user_platforms()
    if damage:
        report(damage)
    return shipped() + answering
