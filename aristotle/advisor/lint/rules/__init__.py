"""One file for each rule: its CODE, its `check`, and a docstring that sums it up and then explains it."""

from importlib import import_module
from pkgutil import iter_modules

from aristotle.advisor.lint.rule import Rule


def _load(name: str) -> Rule:
    module = import_module(f"{__name__}.{name}")
    summary, _, explanation = (module.__doc__ or name).partition("\n\n")
    return Rule(module.CODE, name.replace("_", "-"), summary, " ".join(explanation.split()), module.check)


RULES = {rule.code: rule for rule in sorted(_load(module.name) for module in iter_modules(__path__))}
