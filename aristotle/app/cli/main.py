"""The entry point. Each command's module is imported only when it runs, to keep start-up short."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from aristotle.app.cli.arguments import parser
from aristotle.errors import AristotleError
from aristotle.garbage import collect_rarely

_BAD_INPUT = 2
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    collect_rarely()
    _print_as_utf8()
    options = parser().parse_args(arguments)
    status = 0
    try:
        status = getattr(import_module(f"aristotle.app.cli.{options.module}"), f"run_{options.command}")(options) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted; keep Python's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (AristotleError, OSError) as error:
        print(f"aristotle: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        resume = "; run it again to resume" if options.command == "collect" else ""
        print(f"\naristotle: interrupted{resume}", file=sys.stderr)
        return _INTERRUPTED
    return status


def _print_as_utf8() -> None:
    """The locale's encoding can lack a character of a device's name or of source, which must not be altered."""
    # The handlers of Python's UTF-8 mode, for the undecodable bytes of a file's name.
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
