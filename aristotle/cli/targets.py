"""From a command line's targets and options to a request."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from aristotle.errors import InputError, quoted
from aristotle.kernel.fields import as_object
from aristotle.prediction.request import MAX_REQUEST_BYTES, decode_request


def request_from(options: Namespace) -> dict[str, Any]:
    """Options override what a file says."""
    files = [target for target in options.targets if target.lower().endswith(".json")]
    if files and len(options.targets) > 1:
        raise InputError("TARGET", "give MAP ids or one .json file; a file can list ids among its maps")
    request: dict[str, Any] = _read(Path(files[0])) if files else {"maps": _ids(options.targets)}
    for field in ("grid", "group", "platform"):
        if getattr(options, field, None) is not None:
            request[field] = getattr(options, field)
    if options.arg:
        request["args"] = as_object(request.get("args", {}), "args") | dict(map(_arg, options.arg))
    return request


def _ids(targets: list[str]) -> list[str]:
    for target in targets:
        if Path(target).suffix:
            raise InputError("TARGET", f"cannot read {quoted(target)}; give MAP ids or a .json description")
    return [part for target in targets for part in re.split(r"[,+]", target) if part]


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return decode_request(file.read(MAX_REQUEST_BYTES + 1), str(path))


def _arg(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"\s*(\w+)\s*=\s*(-?[0-9]{1,18})\s*", text)
    if not found:
        raise InputError("--arg", f"must be a name and a whole number, such as n=2048, not {quoted(text)}")
    return found[1], int(found[2])
