"""Writing files so that a wrong name, a full disk or a signal loses nothing.

`write_whole` is for Aristotle's own files. For one that the user named, a command calls `check_output` before its
work and `write_output` after it. `replace_unchanged` is for a file that was read, edited and is to be written back.
"""

import errno
import os
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from glob import escape
from io import FileIO
from pathlib import Path
from secrets import token_hex
from time import time
from typing import NamedTuple

from aristotle.errors import AristotleError, InputError

_ABANDONED_SECONDS = 600
_LOCK_SECONDS = 60
_HEAD_BYTES = 2**16
_MOST_LINKS = 40
_STDOUT = 1
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# The folder is closed, the owner cannot be given, or the file is a mount of its own, as in a container.
_NOT_REPLACEABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL, errno.EBUSY, errno.EXDEV, errno.ENOTSUP)


class FileKind(NamedTuple):
    name: str  # with its article, such as "a PNG picture"
    matches: Callable[[bytes], object]  # is given the file's first 64 KiB


class FileChangedError(AristotleError):
    """The file was saved by something else since it was read."""


def write_whole(path: Path, content: bytes) -> None:
    """Always by renaming: a server may be reading it, and a hard link to it is a backup or an installer's cache."""
    target = Path(os.path.realpath(path))
    with _reported(path), _signals_deferred():
        if target.exists() and not target.is_file():
            raise AristotleError(f"cannot write {path}: it is not a plain file")
        with _new_beside(target) as part:
            with FileIO(part, "r+") as file:
                with suppress(OSError):
                    _copy_access(target, part)
                _put(file, content)
            part.replace(target)


def check_output(path: Path, kind: FileKind, force: bool = False, inputs: Iterable[str | Path] = ()) -> None:
    """`force` allows a file of another kind, but never one of `inputs`."""
    with _reported(path):
        if path.is_file() and any(os.path.exists(given) and path.samefile(given) for given in inputs):
            raise InputError(str(path), "this command reads that file; name another for the output")
        if _is_stream(path):
            return
        _check_writable(path)
        if path.exists() and not force:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            if head and not kind.matches(head):
                raise InputError(str(path), f"exists and is not {kind.name}; name another file, or give --force")


def check_distinct(paths: Iterable[Path]) -> None:
    """Refuses two outputs that are one file, as the second would replace the first."""
    seen: dict[object, Path] = {}
    for path in (path for path in paths if not _is_stream(path)):
        identity = (path.stat().st_dev, path.stat().st_ino) if path.exists() else os.path.realpath(path)
        if identity in seen:
            raise InputError(str(path), f"is the same file as {seen[identity]}; give each output its own")
        seen[identity] = path


def write_output(path: Path, kind: FileKind, content: bytes, force: bool = False) -> None:
    check_output(path, kind, force)  # again, as the work can take minutes
    with _reported(path):
        if not _is_stream(path):
            _replace(path, content)
            return
        sys.stdout.flush()
        descriptor = _descriptor(path)
        # Opening /dev/stdout anew would empty a file that the shell appends to.
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            stream.write(content)


def is_stdout(path: Path) -> bool:
    """If so, a command's report belongs on stderr."""
    return _descriptor(path) == _STDOUT


def check_editable(path: Path) -> None:
    with _reported(path):
        if _is_stream(path):
            raise InputError(str(path), "is not a plain file, so it cannot be replaced; leave out --write")
        _check_writable(path)


def replace_unchanged(path: Path, before: bytes, after: bytes) -> None:
    """Raises FileChangedError, and writes nothing, unless the file still holds `before`."""
    from filelock import FileLock, Timeout  # slow to load, and `predict` loads this module

    check_editable(path)
    user = "" if sys.platform == "win32" else f"-{os.getuid()}"  # on Windows the folder is the user's own
    lock = Path(tempfile.gettempdir(), f"aristotle-edits{user}.lock")
    try:
        with FileLock(lock, timeout=_LOCK_SECONDS), _reported(path):
            _replace(path, after, before)
    except Timeout:
        raise AristotleError(f"cannot write {path}: another process has held {lock} for {_LOCK_SECONDS} s") from None


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) in ("/dev/fd", f"/proc/{os.getpid()}/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo() or _descriptor(path) is not None


def _check_writable(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        folder = Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent
        if not folder.is_dir():
            raise AristotleError(f"cannot write {path}: there is no folder {folder}") from None
        if not os.access(folder, os.W_OK | os.X_OK):
            raise AristotleError(f"cannot write {path}: its folder is read-only; name another") from None
        return
    if not stat.S_ISREG(mode):
        raise AristotleError(f"cannot write {path}: it is not a plain file")
    # The system lets root write anything, but the mode still says what its owner wants.
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        raise AristotleError(f"cannot write {path}: it is read-only; make it writable first")


def _replace(path: Path, content: bytes, expected: bytes | None = None) -> None:
    """By renaming where a new file can stand in for the old one, and otherwise in place."""
    target = Path(os.path.realpath(path))

    def refuse_changed() -> None:
        if expected is not None and not (target.exists() and target.read_bytes() == expected):
            raise FileChangedError(f"{path} was changed by something else meanwhile, so it was not written")

    with _signals_deferred():
        try:
            if not target.exists() or target.stat().st_nlink <= 1:
                with _new_beside(target) as part:
                    if target.exists():
                        _copy_access(target, part)
                    _fill(part, content)
                    refuse_changed()  # as late as can be, since an editor takes no lock
                    part.replace(target)
                return
        except OSError as error:
            if error.errno not in _NOT_REPLACEABLE or not target.exists():
                raise
        _overwrite(target, content, refuse_changed)


def _overwrite(target: Path, content: bytes, refuse_changed: Callable[[], None]) -> None:
    """An error puts the old bytes back. After `kill -9` or a power cut they are in a copy, which nothing removes."""
    old = target.read_bytes()
    folder = target.parent if os.access(target.parent, os.W_OK) else None
    descriptor, name = tempfile.mkstemp(".old", _hidden_prefix(target), folder)
    os.close(descriptor)
    copy, is_damaged = Path(name), False
    try:
        _fill(copy, old)
        refuse_changed()
        with FileIO(target, "r+") as file:
            is_damaged = True
            try:
                _put(file, content)
            except BaseException:
                _put(file, old)
                is_damaged = False
                raise
            is_damaged = False
    except OSError as error:
        if is_damaged:
            raise AristotleError(f"cannot write {target}: {error.strerror}; its old content is in {copy}") from None
        raise
    finally:
        if not is_damaged:
            copy.unlink()


def _put(file: FileIO, content: bytes) -> None:
    """The file is cut only afterwards, so that the old bytes keep their room on a full disk."""
    file.seek(0)
    while file.tell() < len(content):
        file.write(memoryview(content)[file.tell() :])
    file.truncate()
    os.fsync(file.fileno())


def _fill(path: Path, content: bytes) -> None:
    with FileIO(path, "r+") as file:
        _put(file, content)


def _hidden_prefix(target: Path) -> str:
    return f".{target.name[:50]}."  # a name has at most 255 bytes


@contextmanager
def _new_beside(target: Path) -> Iterator[Path]:
    """An empty file to be renamed. Those that a killed process left are removed once they are surely abandoned."""
    for left in target.parent.glob(f"{escape(_hidden_prefix(target))}{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            if left.stat().st_mtime < time() - _ABANDONED_SECONDS:
                left.unlink()
    part = target.with_name(f"{_hidden_prefix(target)}{token_hex(4)}.part")
    part.touch(exist_ok=False)
    try:
        yield part
    finally:
        with suppress(OSError):
            part.unlink()


def _copy_access(target: Path, part: Path) -> None:
    """Owner, group, mode and extended attributes, which hold the access lists on Linux."""
    old, new = target.stat(), part.stat()
    shutil.copystat(target, part)
    os.utime(part)
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        os.chown(part, old.st_uid, old.st_gid)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a hang-up take effect at the end. A mask would not do: other threads would get them."""
    arrived: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda number, _: arrived.append(number))
        for number in _ENDING_SIGNALS
        if is_main and signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for pending in arrived:
            signal.raise_signal(pending)


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has what it wanted
    except OSError as error:
        raise AristotleError(f"cannot write {path}: {error.strerror}") from None
