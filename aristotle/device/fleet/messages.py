"""The messages between the client and a station, which is the measuring process beside a Dask worker."""

from typing import NamedTuple

from aristotle.device.measure.trial import PairJob, PairResults
from aristotle.store.records import Rates

# A station ends when its client has been silent for this long, which frees the device for another.
LEASE_SECONDS = 20.0


class RatesRequest(NamedTuple):
    """Answered with the device's rates."""

    expected: Rates | None  # of the same hardware


class Begin(NamedTuple):
    """Comes before the first order."""

    rates: Rates  # the platform's; a device that is slower is throttled


class Order(NamedTuple):
    jobs: list[PairJob]
    batch: int
    is_late: bool  # so the jobs that have not started are handed back


class Delivery(NamedTuple):
    outcomes: list[PairResults]
    dropped: list[PairJob]
    wanted_batches: int  # to keep the device busy until the next order
