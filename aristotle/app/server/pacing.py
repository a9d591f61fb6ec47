"""Lets a route move its work to another lane (worker pool). Outside `aristotle serve` there are no lanes."""

from contextvars import ContextVar

from aristotle.app.server.jobs import Deferred, LaneName

own_lane: ContextVar[LaneName | None] = ContextVar("own_lane", default=None)


def leave_quick_lane() -> None:
    if own_lane.get() == "quick":
        raise Deferred("slow")


def leave_for_training() -> None:
    """A model that must be trained first would break any request's time limit."""
    raise Deferred("training")
