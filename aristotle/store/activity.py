"""Whether a collection is adding to the user's database. It trains at its end, so readers need not meanwhile."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from aristotle.store.places import home

if TYPE_CHECKING:
    from filelock import BaseFileLock

# Longer than a reader holds the lock to test it.
_PATIENCE_SECONDS = 0.5


@contextmanager
def collecting() -> Iterator[None]:
    """Several collections may run at once; the first one's mark serves them all."""
    with ExitStack() as held:
        with suppress(OSError):  # also the time-out
            home().mkdir(parents=True, exist_ok=True)
            held.enter_context(_lock(_PATIENCE_SECONDS))
        yield


def is_collecting() -> bool:
    try:
        with _lock(0):
            return False
    except OSError as error:
        return isinstance(error, TimeoutError)


def _lock(seconds: float) -> "BaseFileLock":
    # Not at the top: it imports asyncio, which a prediction has no other use for.
    from filelock import FileLock

    return FileLock(home() / "collecting.lock", timeout=seconds)
