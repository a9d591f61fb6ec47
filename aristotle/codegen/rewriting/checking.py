"""No edit is offered unless the result compiles."""

from dataclasses import replace

from aristotle.codegen.text import Edit, Text
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.transform.plan.view import UnstageableError


def checked(analysis: Analysis, edits: list[Edit]) -> Analysis:
    """The same kernel at the same launch, in the edited file."""
    source = analysis.source
    given = source.input._replace(text=Text(source.input.text).edited(edits))
    unit = parse(given)
    own = [entry for entry in unit.kernels if entry.function.name == analysis.name]
    problem = first_problem(own[0], unit) if own else None
    if len(unit.problems) > len(analysis.unit.problems):
        known = {other.message for other in analysis.unit.problems}
        problem = problem or next((other for other in unit.problems if other.message not in known), None)
    if problem or not own:
        raise UnstageableError(
            f"Aristotle's rewrite would not compile ({problem.message if problem else 'the kernel is lost'})"
        )
    facts = analysis.facts
    return Analysis(replace(source, input=given), unit, own[0], Launch(facts.grid, facts.group, facts.values))
