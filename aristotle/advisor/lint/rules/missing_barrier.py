"""A local array is read, or refilled, with no barrier since another work-item's access.

The rule runs a group on paper, and names two work-items that touch one cell between the same two barriers. Code
that counts on a warp running in step, and says so with `volatile` or a barrier of the warp, is left alone.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import RELATED, Finding, LintContext
from aristotle.frontend.source.sharing import Race, Sharing, sharing_of
from aristotle.ir.trace import span_in_kernel

CODE = "LM302"
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


def check(case: LintContext) -> Iterator[Finding]:
    analysis = case.analysis
    for region, sharing in analysis.tiles.items():
        seen = set()

        def is_evidence(own: Sharing, first: Sharing = sharing) -> bool:
            if analysis.guesses_for(own, analysis.facts) and own.is_overlaid:
                return False
            return own.is_consistent or (own.is_inside and analysis.fits(first))

        for trial in analysis.trials:
            own = sharing_of(region, trial.execution)
            for race in own.races():
                later, earlier = span_in_kernel(race.later.source_access), span_in_kernel(race.earlier.source_access)
                # One barrier mends all the races between two stretches of code.
                key = race.later.source_access.mode == "read", race.earlier.phase
                if key not in seen and (later.path, later.line) not in seen and is_evidence(own):
                    guesses = "; ".join(analysis.guesses_for(own, trial.facts))
                    message = _message(race, region.name) + f" Assumed: {guesses}." * bool(guesses)
                    yield Finding(later, "error", message, earlier)
                seen |= {key, (later.path, later.line)}


def _message(race: Race, array: str) -> str:
    earlier, later = race.earlier.source_access, race.later.source_access
    return (
        f"Work-item {race.items[1]} {_VERBS[later.mode]} an element of {array} here that work-item {race.items[0]}"
        f" {_VERBS[earlier.mode]} on {RELATED}, with no barrier between."
    )
