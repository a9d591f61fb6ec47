"""Hints as a SARIF 2.1.0 log."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aristotle.advisor.lint.formats.repository import path_from
from aristotle.advisor.lint.hint import Hint
from aristotle.advisor.lint.rules import RULES
from aristotle.frontend.project.files import absolute

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "information": "note"}
_ROOT = "SRCROOT"


def sarif_log(hints: Sequence[Hint], root: Path) -> dict[str, Any]:
    rules = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.summary},
            "help": {"text": rule.explanation, "markdown": rule.explanation},
        }
        for rule in RULES.values()
    ]
    run = {
        "tool": {"driver": {"name": "aristotle", "version": version("aristotle-opencl"), "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(hint, root) for hint in hints],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(hint: Hint, root: Path) -> dict[str, Any]:
    path, line, column, end_line, end_column = hint.place
    region = {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column}
    location: dict[str, Any] = {"physicalLocation": {"artifactLocation": _artifact(path, root), "region": region}}
    if hint.kernel:
        location["logicalLocations"] = [{"name": hint.kernel, "kind": "function"}]
    return {
        "ruleId": hint.code,
        "ruleIndex": list(RULES).index(hint.code),
        "level": _LEVELS[hint.severity],
        "message": {"text": hint.message},
        "locations": [location],
    }


def _artifact(path: str, root: Path) -> dict[str, str]:
    if relative := path_from(root, path):
        return {"uri": quote(os.fsencode(relative)), "uriBaseId": _ROOT}
    return {"uri": Path(absolute(path)).as_uri()}
