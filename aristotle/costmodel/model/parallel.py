"""Work on every core, in processes that end with this one."""

from collections.abc import Callable, Iterable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from joblib import Parallel, delayed

from aristotle.supervised import end_at_close

Result = TypeVar("Result")

# Never written to. It closes when this process ends, however that happens; joblib's workers would wait for minutes.
_LIFELINE: tuple[Connection, Connection] = Pipe(duplex=False)


def in_processes(function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> list[Result]:
    parallel = Parallel(n_jobs=-1, initializer=end_at_close, initargs=(_LIFELINE[0].recv,))
    return list(parallel(delayed(function)(*call) for call in arguments))
