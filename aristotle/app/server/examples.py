"""The page's examples."""

import tomllib
from importlib.resources import files
from typing import Any


def examples() -> list[dict[str, Any]]:
    text = files("aristotle.app.server").joinpath("examples.toml").read_text(encoding="utf-8")
    found: list[dict[str, Any]] = tomllib.loads(text)["examples"]
    for example in found:
        if name := example.pop("file", None):
            source = files("aristotle.kernels.applications").joinpath(name).read_text(encoding="utf-8")
            example["request"]["source"] = source
    return found
