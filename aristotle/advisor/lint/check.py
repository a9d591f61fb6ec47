"""Running the rules on each kernel of a file."""

from collections.abc import Iterator
from typing import NamedTuple

from aristotle.advisor.lint.cache import Findings, remembered
from aristotle.advisor.lint.hint import Hint, Hover, Severity
from aristotle.advisor.lint.hover import hovers
from aristotle.advisor.lint.rule import RELATED, Finding, LintContext, Rule
from aristotle.advisor.lint.rules import RULES
from aristotle.advisor.lint.rules.cannot_analyse import CODE as CANNOT_ANALYSE
from aristotle.advisor.lint.unseen import unreadable_kernels
from aristotle.advisor.prediction.choosing import choose_platform, is_configured, target_of
from aristotle.errors import InputError
from aristotle.frontend.project.languages import kernel_names
from aristotle.frontend.project.places import place_of
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import Source
from aristotle.frontend.source.analysis import analyses, parsed
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.frontend.syntax.headers import names_library
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.tree import BY_DEFAULT, NOT_SUPPORTED, TranslationUnit

_FAULTS = "LM3"  # what their codes start with


class CheckedFile(NamedTuple):
    hints: list[Hint]
    cases: list[LintContext]
    unparsed: frozenset[str]  # kernels that do not compile as they stand

    def hovers(self) -> list[Hover]:
        return [hover for case in self.cases if case.analysis.name not in self.unparsed for hover in hovers(case)]


def check(source: Source) -> CheckedFile:
    """Raises InputError if the file cannot be parsed at all."""
    parts = list(map(_checked, source.programs()))
    unseen = unreadable_kernels(source.text.encode(), source.embedded is not None)
    hints = [hint for part in parts for hint in part.hints]
    hints += (_hint(source, None, CANNOT_ANALYSE, finding) for finding in unseen)
    return CheckedFile(
        [hint for hint in hints if _is_selected(hint.code, source.settings)],
        [case for part in parts for case in part.cases],
        frozenset().union(*(part.unparsed for part in parts)),
    )


def _checked(source: Source) -> CheckedFile:
    settings = source.settings
    rules = [rule for rule in RULES.values() if _is_selected(rule.code, settings)]
    platforms = tuple(
        dict.fromkeys(choose_platform(name, target_of(source))[0] for name in settings.platforms or (None,))
    )
    source, unit = parsed(source)
    is_chosen = bool(settings.platforms) or is_configured()
    cases = [LintContext(analysis, platforms, is_chosen) for analysis in analyses(source, unit)]
    hints = [_hint(source, case.analysis.name, *found) for case in cases for found in findings(case, rules)]
    if not unit.kernels and unit.problems and kernel_names(source.input.text):
        message, span = unit.problems[0]
        finding = Finding(span, _unparsed(source, unit, message), f"No kernel can be read: {message}.")
        hints.append(_hint(source, None, CANNOT_ANALYSE, finding))
    unparsed = frozenset(case.analysis.name for case in cases if first_problem(case.analysis.entry, unit))
    return CheckedFile(hints, cases, unparsed)


def findings(case: LintContext, rules: list[Rule]) -> Findings:
    try:
        return remembered(case, [rule.code for rule in rules], lambda: list(_findings(case, rules)))
    except UnreadableError as error:
        return [(CANNOT_ANALYSE, _refusal(case, error))]


def _is_selected(code: str, settings: Settings) -> bool:
    return (settings.select is None or code.startswith(settings.select)) and not code.startswith(settings.ignore)


def _findings(case: LintContext, rules: list[Rule]) -> Iterator[tuple[str, Finding]]:
    case.analysis.trace  # noqa: B018 (an unreadable kernel raises here, and its refusal is not remembered)
    refusal, entry = None, case.analysis.entry
    if entry.guessed_macros:
        guesses = ", ".join(entry.guessed_macros)
        message = (
            f"{entry.function.name} does not compile as it stands, so it is read with {guesses}, and is not checked for"
            f" faults. Give the real values with -D."
        )
        yield CANNOT_ANALYSE, Finding(entry.function.name_span, "information", message)
    for rule in (rule for rule in rules if not (entry.guessed_macros and rule.code.startswith(_FAULTS))):
        try:
            yield from ((rule.code, finding) for finding in rule.check(case))
        except (UnreadableError, InputError) as error:
            # A kernel that the predictor refuses can still be checked for hazards.
            refusal = error if isinstance(error, UnreadableError) else UnreadableError(error.problem)
    if refusal:
        yield CANNOT_ANALYSE, _refusal(case, refusal)


def _refusal(case: LintContext, error: UnreadableError) -> Finding:
    analysis = case.analysis
    name_span = analysis.entry.function.name_span
    is_here = error.span is not None and error.span.path == name_span.path
    where = f"{RELATED}: " if error.span and not is_here else ""
    message = f"{analysis.name} cannot be analysed: {where}{analysis.explain(error)}."
    span = error.span if error.span and is_here else name_span
    is_guess = any(fact.endswith(BY_DEFAULT) for fact in analysis.entry.assumed)
    is_broken = error.is_parse_error and not is_guess and not str(error).endswith(NOT_SUPPORTED)
    severity = _unparsed(analysis.source, analysis.unit, str(error)) if is_broken else "information"
    return Finding(span, severity, message, error.span)


def _unparsed(source: Source, unit: TranslationUnit, error: str) -> Severity:
    """The code may compile where a Python host completes it, or with a header that is not read here."""
    lacks_header = any(problem.is_missing_include for problem in unit.problems)
    return "information" if source.embedded or lacks_header or names_library(error) else "warning"


def _hint(source: Source, kernel: str | None, code: str, finding: Finding) -> Hint:
    message, related = finding.message.strip(), finding.related
    if related:
        file = f" of {related.path or source.name}" if related.path != finding.span.path else ""
        message = message.replace(RELATED, f"line {related.line}{file}")
    return Hint(place_of(source, finding.span), code, finding.severity, kernel, message)
