"""The settings that an editor can give."""

from typing import Any

from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.values import as_codes, as_names
from aristotle.ir.fields import as_object


def editor_settings(given: Any) -> Settings:
    # Lua sends an empty table as a list.
    options = as_object(given or {}, "options", ("platforms", "select", "ignore"))
    return Settings(
        platforms=as_names(options.get("platforms", ()), "platforms"),
        select=as_codes(options.get("select", ()), "select") or None,
        ignore=as_codes(options.get("ignore", ()), "ignore"),
    )
