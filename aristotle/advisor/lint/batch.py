"""Reviews many files, on all cores where there are enough files to pay for starting them."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from aristotle.advisor.lint.merging import FileHints, file_hints
from aristotle.advisor.lint.review import Review, failure, review
from aristotle.children import Child, ChildEnded, answering, usable_cores
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import read_source
from aristotle.garbage import collect_rarely
from aristotle.supervised import ParentPipe

_FILES_PER_WORKER = 12
_MOST_WORKERS = 16


def reviewed_files(paths: Sequence[Path], settings: Settings) -> list[FileHints]:
    """In the order of the paths."""
    workers = min(usable_cores(), len(paths) // _FILES_PER_WORKER, _MOST_WORKERS)
    if workers < 2:
        return [_reviewed(path, settings) for path in paths]
    waiting, busy, done = iter(enumerate(paths)), dict[Child, int](), dict[int, FileHints]()
    with ExitStack() as children:

        def assign(child: Child | None) -> None:
            if (task := next(waiting, None)) is None:
                return
            if child is None:
                child = Child(f"{__name__}:_work", settings)
                children.callback(child.stop)
            busy[child] = task[0]
            child.send(task[1])

        for _ in range(workers):
            assign(None)
        while busy:
            for child in answering(list(busy), 1):
                number = busy.pop(child)
                try:
                    done[number] = child.receive()
                    assign(child)
                except ChildEnded as end:
                    done[number] = _failed(paths[number], f"its process {end}")
                    assign(None)
    return [done[number] for number in range(len(paths))]


def _work(settings: Settings, parent: ParentPipe) -> None:
    collect_rarely()
    while True:
        parent.send(_reviewed(parent.receive(), settings))


def _reviewed(path: Path, settings: Settings) -> FileHints:
    try:
        return file_hints(path, review(str(path), lambda: read_source(path, settings)))
    except Exception as error:
        # A fault of ours on one file must not cost the hints of the others.
        logging.getLogger("aristotle").exception("Checking %r failed.", str(path))
        return _failed(path, repr(error))


def _failed(path: Path, cause: str) -> FileHints:
    return file_hints(path, Review([failure(str(path), f"Aristotle failed on this file, which is a bug: {cause}")]))
