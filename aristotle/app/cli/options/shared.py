"""Options that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any, Protocol

LATEST_PLATFORM = "$ARISTOTLE_PLATFORM, else the last that you collected, else h100"
USUAL_PLATFORM = "$ARISTOTLE_PLATFORM, else the last that you collected whose model beats a guess, else h100"


class AddCommand(Protocol):
    """Adds a command that `run_NAME` in `aristotle.app.cli.MODULE` carries out."""

    def __call__(self, name: str, module: str, summary: str, formats: bool = True) -> ArgumentParser: ...


def number(kind: type[int] | type[float], low: int, high: int) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise ArgumentTypeError(f"must be from {low} to {high}")
        return kind(text)

    checked.__name__ = "number"  # argparse's message names the function
    return checked


def add_target(command: ArgumentParser) -> None:
    command.add_argument(
        "targets",
        nargs="+",
        metavar="TARGET",
        help="a source file (OpenCL, CUDA, HIP), ids from `aristotle maps`, or one .json kernel description",
    )
    add_source_options(command)


def add_source_options(command: ArgumentParser) -> None:
    command.add_argument("--grid", metavar="X,Y,Z", help="all work-items (CUDA: threads, not blocks) in each dimension")
    command.add_argument(
        "--group", metavar="X,Y,Z", help="the work-group's (CUDA: block's) shape, such as 16,16 or 16x16"
    )
    command.add_argument(
        "--arg", action="append", default=[], metavar="NAME=VALUE", help="a size argument, such as n=2048; repeatable"
    )
    command.add_argument("--bins", metavar="N", help="for a histogram: how many bins its atomics can reach")
    command.add_argument(
        "--kernel", metavar="NAME", help="only this kernel; a template takes arguments, as in 'sum<float>'"
    )
    command.add_argument(
        "--language", choices=("opencl", "cuda", "hip"), type=str.lower, help="(default: by the suffix or the keywords)"
    )
    command.add_argument(
        "-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro"
    )
    command.add_argument(
        "-I", dest="include_folders", action="append", default=[], metavar="FOLDER", help="look here for included files"
    )
    command.add_argument(
        "--include", dest="forced_includes", action="append", default=[], metavar="FILE", help="include this file first"
    )


def add_sweep(command: ArgumentParser) -> None:
    command.add_argument(
        "--sweep",
        action="append",
        default=[],
        metavar="NAME=A,B,C",
        help="repeat for these values of a size argument, or of `group`",
    )


def add_platform(command: ArgumentParser, default: str) -> None:
    command.add_argument(
        "--platform", metavar="NAME", help=f"part of a name from `aristotle platforms` (default: {default})"
    )


def add_force(command: ArgumentParser) -> None:
    command.add_argument(
        "--force", action="store_true", help="overwrite an existing file even if it is of another type"
    )
