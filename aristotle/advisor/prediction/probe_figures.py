"""What `aristotle probe` has measured for a platform, as predictions use it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aristotle.costmodel.current import before_training
from aristotle.costmodel.model.model import Model
from aristotle.device.probing.registry import PROBES
from aristotle.errors import AristotleError
from aristotle.store import reading
from aristotle.store.checksums import damage, report
from aristotle.store.connection import connect
from aristotle.store.places import PlatformFiles
from aristotle.store.probes import read_figures
from aristotle.store.records import Device

if TYPE_CHECKING:
    from aristotle.costmodel.gathering.stored import GatheringPair

Rows = dict[str, dict[str, Any]]


class ProbeFigures:
    """A platform's own rows count first. Without any, those of the same hardware in `elsewhere` do.

    So probing an H100 serves the shipped `h100`, although the rows are stored under a platform of the user's.
    """

    def __init__(self, place: PlatformFiles, elsewhere: Path | None) -> None:
        self._place, self._elsewhere = place, elsewhere

    @cached_property
    def launch_overheads_us(self) -> dict[str, float]:
        """For `synchronous` and `queued` launches, where they were measured."""
        rows = self._rows("launch")
        found = {launch: rows.get(launch, {}).get("overhead_us") for launch in ("synchronous", "queued")}
        return {launch: time for launch, time in found.items() if isinstance(time, int | float) and 0 < time < 1e9}

    @cached_property
    def gathering_pairs(self) -> "list[GatheringPair]":
        from aristotle.costmodel.gathering.stored import pairs_from  # few kernels need it

        return list(pairs_from(self._rows("gathering").values()))

    @cached_property
    def gathering(self) -> Model | None:
        """None until enough pairs are measured."""
        from aristotle.costmodel.gathering.current import gathering_model

        return gathering_model(self._place, self.gathering_pairs, before_training.get())

    def _rows(self, probe: str) -> Rows:
        platform, version = self._place.platform, PROBES[probe].version
        with connect(self._place.database) as connection:
            rows = read_figures(connection, platform.name, probe, version)
        if rows or self._elsewhere is None:
            return rows
        # A damaged file of the user's must not stop a shipped platform from answering.
        try:
            with connect(self._elsewhere) as connection:
                stored, damaged = reading.stored_platforms(connection)
                for other in reversed(stored):
                    is_same = hardware(other.device) == hardware(platform.device)
                    if is_same and (rows := read_figures(connection, other.name, probe, version)):
                        return rows
                if damaged:
                    raise damage(connection, damaged)
        except AristotleError as error:
            report(error)
        return {}


def hardware(device: Device) -> tuple[str, int, str]:
    return device.name, device.compute_units, device.processor
