"""Reads the commands of a page, and types them into one shell."""

import re
import subprocess
from typing import NamedTuple

_END = "\x1e"


class Command(NamedTuple):
    text: str
    shown: str | None  # what the page says that it prints


class CommandResult(NamedTuple):
    command: Command
    status: int
    printed: str  # stdout and stderr, as a terminal shows them


def commands(page, kinds=("sh", "console")):
    """An `sh` block holds commands alone. In a `console` block each follows `$ `, and its output follows it."""
    found = []
    for kind, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8")):
        if kind == "sh" and kind in kinds:
            found += [Command(text, None) for text in re.findall(r"(?m)^(?:.*<<'END'\n(?s:.*?)^END|[^#\n].*)$", block)]
        elif kind == "console":
            found += [Command(*entry.split("\n", 1)) for entry in re.split(r"(?m)^\$ ", block)[1:]]
    return found


def typed(page_commands, folder, environment):
    script = "".join(f"{command.text}\necho {_END}$?{_END}\n" for command in page_commands)
    shell = ["bash", "-c", f"exec 2>&1\n{script}"]
    output = subprocess.check_output(shell, cwd=folder, env=environment, stdin=subprocess.DEVNULL, encoding="utf-8")
    results = re.findall(rf"(?s)(.*?){_END}(\d+){_END}\n", output)
    return [
        CommandResult(command, int(status), printed)
        for command, (printed, status) in zip(page_commands, results, strict=True)
    ]
