"""The command line's parser."""

from argparse import ArgumentParser

from aristotle.app.cli.options import (
    collecting,
    exchanging,
    linting,
    occupancy,
    predicting,
    probing,
    profiling,
    rewriting,
    scheduling,
    serving,
)

# In the order of `--help`.
_GROUPS = (predicting, linting, rewriting, occupancy, profiling, scheduling, collecting, probing, exchanging, serving)


def parser() -> ArgumentParser:
    root = ArgumentParser(
        prog="aristotle",
        description="Predicts whether a kernel gets faster by staging arrays, that is, by copying tiles of them to"
        " local (CUDA: shared) memory and reading them there.",
        epilog="Start with `aristotle lint FILE`. `aristotle COMMAND --help` lists a command's options.",
        allow_abbrev=False,
    )
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str, formats: bool = True) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False)
        added.set_defaults(module=module)
        if formats:
            added.add_argument("--format", choices=("text", "json"), default="text", type=str.lower)
        return added

    for group in _GROUPS:
        group.add_commands(command)
    return root
