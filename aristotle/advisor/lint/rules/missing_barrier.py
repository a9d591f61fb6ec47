"""A local array is read, or refilled, with no barrier since another work-item's access.

The rule interprets a group, and names two work-items that access one element between the same two barriers. Code
that counts on a warp in lockstep, and says so with `volatile` or a barrier of the warp, is left alone.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import RELATED, Finding, LintContext, assuming
from aristotle.frontend.source.sharing import Race, Sharing, sharing_of
from aristotle.ir.trace import span_in_kernel
from aristotle.ir.vocabulary import Vocabulary

CODE = "LM302"
_VERBS = {"read": "reads", "write": "writes", "atomic": "updates"}


def check(case: LintContext) -> Iterator[Finding]:
    analysis = case.analysis
    for region, sharing in analysis.tiles.items():
        seen = set()

        def is_evidence(observed: Sharing, first: Sharing = sharing) -> bool:
            if analysis.guesses_for(observed, analysis.facts) and observed.is_overlaid:
                return False
            return observed.is_consistent or (observed.is_inside and analysis.fits(first))

        for trial in analysis.trials:
            observed = sharing_of(region, trial.execution)
            for race in observed.races():
                later, earlier = span_in_kernel(race.later.source_access), span_in_kernel(race.earlier.source_access)
                # One barrier fixes all the races between two stretches of code.
                key = race.later.source_access.mode == "read", race.earlier.phase
                if key not in seen and (later.path, later.line) not in seen and is_evidence(observed):
                    guesses = analysis.guesses_for(observed, trial.facts)
                    message = _message(race, region.name, case.words) + assuming(guesses)
                    yield Finding(later, "error", message, earlier)
                seen |= {key, (later.path, later.line)}


def _message(race: Race, array: str, words: Vocabulary) -> str:
    earlier, later = race.earlier.source_access, race.later.source_access
    return (
        f"{words.item.capitalize()} {race.items[1]} {_VERBS[later.mode]} an element of `{array}` here"
        f" that {words.item} {race.items[0]} {_VERBS[earlier.mode]} on {RELATED}, counting along x first."
        f" This is a race: add {words.barrier} between them."
    )
