"""`rewrite`."""

import codecs
import difflib
import os
import sys
from argparse import Namespace
from pathlib import Path

from aristotle.advisor.prediction.platforms import choose_platform
from aristotle.advisor.rewriting.files import rewrite_file
from aristotle.app.cli.output import print_json
from aristotle.app.cli.sources import source_from
from aristotle.errors import AristotleError, InputError
from aristotle.frontend.project.sources import Source
from aristotle.frontend.project.values import as_names
from aristotle.outputs import FileChangedError, check_editable, replace_unchanged

_MOST_ATTEMPTS = 10


def run_rewrite(options: Namespace) -> None:
    for _ in range(_MOST_ATTEMPTS):
        try:
            return _attempt(options)
        except FileChangedError:
            print(f"{options.file} changed meanwhile; starting again from its new text.", file=sys.stderr)
    raise AristotleError(
        f"{options.file} keeps changing, so it was not written; run this again once nothing else is writing to it"
    )


def _attempt(options: Namespace) -> None:
    path = Path(options.file)
    if options.write and path.exists():
        check_editable(path)
    source = source_from(options)
    mark = _byte_order_mark(path, source)
    platform_model, _ = choose_platform(next(iter(source.settings.platforms), None))
    stage = as_names(options.stage, "--stage") if options.stage is not None else None
    text, fixes, refusals, without_gain = rewrite_file(
        source, platform_model, stage, only_gain=options.write and not stage
    )
    if not (fixes or without_gain):
        raise AristotleError("\n".join(refusals))
    before, after = mark + source.input.text.encode(), mark + text.encode()
    if options.write and fixes:
        replace_unchanged(path, before, after)
    for line in (*(" ".join((f"{name}: {fix.title}.", *fix.notes)) for name, fix in fixes.items()), *refusals):
        print(line, file=sys.stderr)
    if options.format == "json":
        kernels = [{"kernel": name, **fix._asdict()} for name, fix in fixes.items()]
        listed = [{key: value for key, value in kernel.items() if key != "edits"} for kernel in kernels]
        print_json({"source": text, "kernels": listed, "refusals": refusals})
    elif options.diff:
        sys.stdout.buffer.write(_diff(before, after, source.name))
    elif not options.write:
        sys.stdout.buffer.write(text.encode())


def _byte_order_mark(path: Path, source: Source) -> bytes:
    """Reading dropped it, and replaced any byte that is not UTF-8."""
    stored = path.read_bytes() if path.is_file() else b""
    try:
        stored.decode()
    except UnicodeDecodeError:
        problem = "it is not UTF-8, so a rewrite would lose characters; save it as UTF-8"
        raise InputError(source.name, problem) from None
    return codecs.BOM_UTF8 if stored.startswith(codecs.BOM_UTF8) else b""


def _diff(before: bytes, after: bytes, name: str) -> bytes:
    old, new = (side.splitlines(keepends=True) for side in (before, after))
    changes = difflib.diff_bytes(difflib.unified_diff, old, new, os.fsencode(name), os.fsencode(name))
    return b"".join(
        line if line.endswith((b"\n", b"\r")) else line + b"\n\\ No newline at end of file\n" for line in changes
    )
