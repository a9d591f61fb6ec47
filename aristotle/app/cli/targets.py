"""From a command line's targets and options to what is predicted."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from aristotle.advisor.prediction.request import MAX_REQUEST_BYTES, decode_request, subject_of
from aristotle.advisor.prediction.subjects import Subject
from aristotle.errors import InputError, quoted
from aristotle.ir.fields import as_object


class Targets(NamedTuple):
    subjects: list[Subject]  # several only for the kernels of one source file
    platform: str | None


def targets_from(options: Namespace, is_single: bool) -> Targets:
    """Options override what a file says."""
    files = [target for target in options.targets if Path(target).suffix or Path(target).is_file()]
    if files and len(options.targets) > 1:
        raise InputError(
            "TARGET", "give MAP ids, one source file, or one .json file, which can list ids among its maps"
        )
    if files and not files[0].lower().endswith(".json"):
        return _from_source(Path(files[0]), options, is_single)
    request: dict[str, Any] = _read(Path(files[0])) if files else {"maps": _ids(options.targets)}
    for field in ("grid", "group", "platform", "kernel", "language", "bins"):
        if getattr(options, field, None) is not None:
            request[field] = getattr(options, field)
    if options.arg:
        request["args"] = as_object(request.get("args", {}), "args") | dict(map(_arg, options.arg))
    platform = request.pop("platform", None)
    return Targets([subject_of(request)], platform)


def _from_source(path: Path, options: Namespace, is_single: bool) -> Targets:
    # Only source needs these, and they take a while to load.
    from aristotle.advisor.prediction.from_source import only_kernel, source_subjects
    from aristotle.app.cli.sources import settings_from
    from aristotle.frontend.project.sources import is_source_path, read_source

    if not path.exists() and not is_source_path(path):
        raise InputError(str(path), "there is no such file; a target is a source file, a .json description or MAP ids")
    source = read_source(path, settings_from(options))
    subjects = source_subjects(source)
    return Targets(
        [only_kernel(subjects)] if is_single else list(subjects), next(iter(source.settings.platforms), None)
    )


def _ids(targets: list[str]) -> list[str]:
    return [part for target in targets for part in re.split(r"[,+]", target) if part]


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return decode_request(file.read(MAX_REQUEST_BYTES + 1), str(path))


def _arg(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"\s*(\w+)\s*=\s*(-?[0-9]{1,18})\s*", text)
    if not found:
        raise InputError("--arg", f"must be a name and a whole number, such as n=2048, not {quoted(text)}")
    return found[1], int(found[2])
