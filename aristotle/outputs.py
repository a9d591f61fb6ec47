"""Writing a file so that a crash or a full disk leaves the old one or the new one, never a part."""

import os
from contextlib import suppress
from glob import escape
from pathlib import Path
from secrets import token_hex
from time import time

from aristotle.errors import AristotleError

_ABANDONED_SECONDS = 600


def write_whole(path: Path, content: bytes) -> None:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise AristotleError(f"cannot write {path}: it is not a plain file")
    unfinished = target.with_name(f".{target.name}.{token_hex(4)}.part")
    try:
        _remove_abandoned(target)
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(target)
    except OSError as error:
        raise AristotleError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def _remove_abandoned(target: Path) -> None:
    for part in target.parent.glob(f".{escape(target.name)}.????????.part"):
        with suppress(OSError):
            if part.stat().st_mtime < time() - _ABANDONED_SECONDS:
                part.unlink()
