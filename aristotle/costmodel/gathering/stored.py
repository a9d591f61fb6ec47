"""A measured pair as the figures of one row of the `gathering` probe."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from math import isfinite
from typing import Any, NamedTuple

from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS, Widths
from aristotle.costmodel.gathering.analysis import GatheringWork, NonAtomicWork
from aristotle.costmodel.gathering.contention import Contention, Global, Local
from aristotle.store.records import Platform

_FEWEST_PAIRS = 40
_FEWEST_KINDS = 3
_WIDTHS = (8, 16, 32, 64, 128)


class GatheringPair(NamedTuple):
    family: str  # the kind of update, then the form of its kernel and its bins
    work: GatheringWork
    direct_us: float
    gathered_us: float

    @property
    def kind(self) -> str:
        return self.family.partition(" ")[0]


def are_enough(pairs: Sequence[GatheringPair]) -> bool:
    return len(pairs) >= _FEWEST_PAIRS and len({pair.kind for pair in pairs}) >= _FEWEST_KINDS


def fingerprint(pairs: Sequence[GatheringPair], platform: Platform) -> str:
    times = sorted((pair.family, pair.direct_us, pair.gathered_us) for pair in pairs)
    return blake2b(repr((times, platform.rates)).encode(), digest_size=16).hexdigest()


def figures_of(pair: GatheringPair) -> dict[str, Any]:
    """With the counts, so that fitting need not read each pair's source again."""
    return {
        "speedup": _short(pair.direct_us / pair.gathered_us),
        "direct_us": _short(pair.direct_us),
        "gathered_us": _short(pair.gathered_us),
        "family": pair.family,
        "counts": [_short(pair.work.rest), *map(_short, pair.work.gathered)],
    } | ({} if pair.work.widths == NVIDIA_WIDTHS else {"widths": list(pair.work.widths)})


def pairs_from(rows: Iterable[Mapping[str, Any]]) -> Iterator[GatheringPair]:
    """Rows can be imported from anywhere, so those that are not whole are passed over."""
    for figures in rows:
        with suppress(KeyError, TypeError, ValueError):
            rest, *arrays = figures["counts"]
            widths = Widths._make(map(int, _counts(figures.get("widths", NVIDIA_WIDTHS))))
            work = GatheringWork(NonAtomicWork._make(_counts(rest)), tuple(map(_contention, arrays)), widths=widths)
            pair = GatheringPair(str(figures["family"]), work, *_counts([figures["direct_us"], figures["gathered_us"]]))
            sizes = [size for array in work.gathered for size in (array.windows, array.run, array.local.cells)]
            if arrays and min(pair.direct_us, pair.gathered_us, *work.rest[:2], *sizes) > 0 and _are_widths(widths):
                yield pair


def _are_widths(widths: Widths) -> bool:
    return all(size in _WIDTHS for size in widths) and widths.sector_bytes <= widths.line_bytes


def _contention(stored: list[Any]) -> Contention:
    direct, flush, local, *others = stored
    return Contention(
        Global._make(_counts(direct)), Global._make(_counts(flush)), Local._make(_counts(local)), *_counts(others)
    )


def _counts(stored: Iterable[Any]) -> list[float]:
    counts = [float(count) for count in stored]
    if not all(isfinite(count) and 0 <= count < 1e18 for count in counts):
        raise ValueError(counts)
    return counts


def _short(value: Any) -> Any:
    return [_short(part) for part in value] if isinstance(value, tuple) else float(f"{value:.5g}")
