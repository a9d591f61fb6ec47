"""From a command line's options to the strongest layer of settings."""

from argparse import Namespace

from aristotle.errors import InputError, quoted
from aristotle.frontend.project.config import forced_include
from aristotle.frontend.project.files import absolute
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.values import as_codes, as_defines, as_launch, as_names


def settings_from(options: Namespace) -> Settings:
    select = getattr(options, "select", None)
    return Settings(
        launch=as_launch(
            options.grid, options.group, dict(map(_arg, options.arg)), "--", getattr(options, "bins", None)
        ),
        language=options.language,
        kernel=options.kernel,
        defines=as_defines(options.defines, "-D"),
        include_folders=tuple(map(absolute, options.include_folders)),
        forced_includes=tuple(forced_include(name, "") for name in options.forced_includes),
        platforms=as_names(getattr(options, "platform", None) or (), "--platform"),
        select=None if select is None else as_codes(select, "--select"),
        ignore=as_codes(getattr(options, "ignore", ()), "--ignore"),
    )


def _arg(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError("--arg", f"must be a name and a whole number, such as n=2048, not {quoted(text)}")
    return name.strip(), value
