"""What must hold in a group for its tiles to serve. The written kernel tests it, or else runs its original body."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import Expr
from aristotle.transform.legality.forms import inequalities
from aristotle.transform.legality.intervals import Prover
from aristotle.transform.legality.launch import ORIGINS, GroupFrame
from aristotle.transform.refusals import RefusalError

# The shares of the planned launch's groups that must pass a test. A guard such as `x >= y` idles half of them.
MOST_GROUPS, SOME_GROUPS = 0.7, 0.3


class Conditions:
    def __init__(self, frame: GroupFrame, signed: frozenset[str]) -> None:
        """`signed` has the names that can be below zero: the loops' variables, and data."""
        self.frame = frame
        self.uniform = frame.sizes.union(ORIGINS, frame.real_origins)
        self.values = frame.sampled_values()
        self.needs: list[Expr] = []
        self.prover = Prover(frame.sizes, signed)
        for test in frame.needs:
            self.need(test, "its flat id does not split into whole rows at these sizes", least_share=0)

    def share(self, tests: Iterable[Expr]) -> float:
        """Of the planned launch's groups, those that pass all of them."""
        passed = np.array(True)
        with suppress(*EVALUATION_FAULTS), np.errstate(all="ignore"):
            for test in tests:
                passed = passed & (evaluate(test, self.values) != 0)
            return float(np.mean(passed))
        return 0

    def typical(self, expr: Expr) -> float:
        with np.errstate(all="ignore"):
            return float(np.median(evaluate(expr, self.values)))

    def open_parts(self, tests: Iterable[Expr]) -> list[Expr]:
        """As plain tests, without those that are known to hold."""
        parts = (part for test in tests for part in inequalities(self.prover.simplified(test), self.frame.sizes))
        return [part for part in dict.fromkeys(parts) if part not in self.needs and not self.prover.holds(part)]

    def need(self, test: Expr | None, why: str, least_share: float = MOST_GROUPS) -> None:
        """Raises RefusalError with `why` if there is no such test, or if too few of the planned groups pass it."""
        if test is None:
            raise RefusalError(why)
        for part in self.open_parts([test]):
            if not self.prover.holds(part):
                if not part.names <= self.uniform or self.share([part]) < least_share:
                    raise RefusalError(why)
                self.needs.append(part)
                self.prover = self.prover.given([part])

    def tests(self) -> list[Expr]:
        """Without those that follow from the others."""
        kept = list(self.needs)
        for test in self.needs:
            others = [other for other in kept if other is not test]
            guards_division = any(op in other.text for other in others for op in "/%")
            if not guards_division and Prover(self.frame.sizes, self.prover.signed).given(others).holds(test):
                kept = others
        return kept
