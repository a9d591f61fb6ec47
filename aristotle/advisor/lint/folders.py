"""Finding the files to check."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from aristotle.errors import InputError
from aristotle.frontend.project.config import nearest_config
from aristotle.frontend.project.files import MAX_SOURCE_BYTES, absolute
from aristotle.frontend.project.languages import CPP_SUFFIXES, KERNEL_SUFFIXES, holds_kernels


def kernel_files(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Links to folders are not followed, so no loop can form."""
    for parent, folders, files in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if _is_own_folder(Path(parent, name)))
        yield from (path for name in sorted(files) if is_wanted(path := Path(parent, name)))


def is_wanted(path: Path) -> bool:
    suffix = path.suffix.lower()
    # Hidden ones include the ._name.cl files that macOS leaves in archives.
    if path.name.startswith(".") or not (suffix in KERNEL_SUFFIXES or suffix in CPP_SUFFIXES):
        return False
    return os.path.isfile(path) and not is_excluded(path) and (suffix in KERNEL_SUFFIXES or _has_kernels(path))


def is_excluded(path: Path, is_folder: bool = False) -> bool:
    full = Path(absolute(path))
    try:
        config = nearest_config(full)
    except InputError:
        # It is reported when a file that it governs is read.
        return False
    return config is not None and config.excludes(full, is_folder)


def _is_own_folder(path: Path) -> bool:
    is_installed = path.name == "node_modules" or os.path.exists(path / "pyvenv.cfg")
    return not (path.name.startswith(".") or is_installed or is_excluded(path, is_folder=True))


def _has_kernels(path: Path) -> bool:
    """Lenient, so that kernels in a file that is too large, UTF-16 or unreadable get a message."""
    try:
        with path.open("rb") as file:
            return holds_kernels(file.read(MAX_SOURCE_BYTES).replace(b"\0", b"").decode(errors="replace"))
    except OSError:
        return True
