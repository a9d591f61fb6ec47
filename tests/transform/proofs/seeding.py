"""Puts one fault at a time into a proved draft, asks the proof, and runs the faulty kernel against the original."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from random import Random
from typing import NamedTuple

from aristotle.codegen.printer import print_edits
from aristotle.codegen.text import text_of
from aristotle.errors import AristotleError
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.bounds import UnboundedError
from aristotle.ir.tree import Node
from aristotle.ir.tuning import Tuning
from aristotle.transform.legality.staging import stage_kernel
from aristotle.transform.legality.tuning import tune_kernel
from aristotle.transform.plan.plan import Plan, Planner
from aristotle.transform.plan.recipe import Recipe
from aristotle.transform.proofs.staging import prove_staging
from aristotle.transform.proofs.tuning import prove_tuning
from aristotle.transform.refusals import RefusalError
from tests.random_kernels.checking import DrawnRewrite, RewriteChecker, RewriteFailure, SeedReport
from tests.random_kernels.kernels import draw_kernel
from tests.random_kernels.launches import Launches
from tests.random_kernels.tunings import drawn_tuning, patch_trials, shrunk
from tests.support import GPU_LOCAL_BYTES
from tests.transform.proofs.faults import node_faults, text_faults, with_node
from tests.transform.proofs.subjects import FaultSubject, random_subject

# The shipped GPUs' and the shipped CPU's, and with short chunks, so that a small launch has several.
_RECIPES = (Recipe(), Recipe(chunk=4), Recipe("leader", "tight", 32, "wide"), Recipe("loop", "tight", 4, "wide"))
_MOST_INSTRUCTIONS = 1_500_000
_MOST_PLANS_TRIED = 4


class SeededFault(NamedTuple):
    kind: str
    text: str
    refusal: str | None  # the proof's


class ProvedDraft:
    def __init__(self, subject: FaultSubject, plan: Plan | Tuning) -> None:
        """Raises RefusalError."""
        self.subject, self.is_tuned = subject, isinstance(plan, Tuning)
        self.staged = (tune_kernel if self.is_tuned else stage_kernel)(subject.analysis, plan, GPU_LOCAL_BYTES)
        self.certificate = self.staged.certificate.staging if self.is_tuned else self.staged.certificate
        self.text = self.printed(self.staged.entry.function.body)
        self.parsed = self.compiled(self.text)
        if refusal := self.refusal(self.parsed) if self.parsed else "it does not compile":
            raise RefusalError(refusal)
        self._runs = None

    def printed(self, body: Node) -> str:
        analysis, entry = self.subject.analysis, self.staged.entry
        text, entry = text_of(analysis.source.input.text), entry._replace(function=entry.function._replace(body=body))
        return text.edited(print_edits(analysis.entry, entry, analysis.unit.language, text))

    def compiled(self, text: str):
        analysis = self.subject.analysis
        unit = parse(analysis.source.input._replace(text=text))
        entry = next((entry for entry in unit.kernels if entry.function.name == analysis.name), None)
        return (unit, entry) if entry and not first_problem(entry, unit) else None

    def refusal(self, parsed) -> str | None:
        analysis = self.subject.analysis
        try:
            (prove_tuning if self.is_tuned else prove_staging)(
                (analysis.unit, analysis.entry), parsed, self.staged.certificate
            )
        except RefusalError as error:
            return str(error)
        return None

    @cached_property
    def features(self) -> set[str]:
        plan, certificate = self.staged.plan, self.certificate
        found = {
            "a tile for the whole kernel": any(tile.cut is None for tile in plan.tiles),
            "chunks": plan.chunks,
            "look-ahead": "while the one before it" in self.text,
            "a write-back": any(tile.is_written_back for tile in plan.tiles),
            "a table": any(tile.table_bytes for tile in certificate.tiles),
            "flags": certificate.flags,
            "an overlap test": re.search(r"\(long\)\w+ - \(long\)", self.text),
            f"the {plan.recipe.fill} fill": plan.tiles,
            "a free launch": self.is_tuned and self.staged.launch,
        }
        return {feature for feature, is_there in found.items() if is_there}

    def faults(self, random: Random) -> Iterator[SeededFault]:
        """One of each kind that applies, in a random order. Those that do not compile are left out."""
        body, certificate, data = self.staged.entry.function.body, self.certificate, self.text.encode()
        options = defaultdict(list)
        for kind, *fault in (
            *node_faults(body, certificate, random),
            *text_faults(data, self.parsed[1].function.body, certificate),
        ):
            options[kind].append(fault)
        for kind in random.sample(sorted(options), len(options)):
            try:
                match random.choice(options[kind]):
                    case start, end, new:
                        text = (data[:start] + new.encode() + data[end:]).decode()
                    case path, node:
                        text = self.printed(with_node(body, path, node))
            except RefusalError:
                continue
            if text != self.text and (parsed := self.compiled(text)):
                yield SeededFault(kind, text, self.refusal(parsed))

    def failure(self, text: str, checker: RewriteChecker, report: SeedReport) -> RewriteFailure | None:
        """The first difference, stray access, race, divergence or overflow under Oclgrind."""
        subject = self.subject
        if self._runs is None:
            self._runs = list(checker.expected(subject.data, subject.trials, report, _MOST_INSTRUCTIONS))
            if self.is_tuned and self.staged.launch:
                group = subject.trials[0].group
                self._runs += [new for run in self._runs for new in shrunk(run, self.staged.launch, group)]
        return checker.simulate(DrawnRewrite(text, subject.analysis.facts.group), self._runs, report)


def proved_draft(subject: FaultSubject, random: Random) -> ProvedDraft | None:
    """For a random recipe and subset of its arrays."""
    with suppress(AristotleError, UnboundedError):
        if not (kernel := subject.analysis.reading.kernel):
            return None
        planner = Planner(kernel, random.choice(_RECIPES), GPU_LOCAL_BYTES)
        arrays = [array for array in planner.candidates() if array in subject.analysis.reading.regions]
        subsets = [subset for size in range(len(arrays)) for subset in combinations(arrays, size + 1)]
        for subset in random.sample(subsets, min(_MOST_PLANS_TRIED, len(subsets))):
            with suppress(AristotleError):
                return ProvedDraft(subject, planner.plan(subset))
    return None


def proved_tuning(seed: int) -> ProvedDraft | None:
    """Of a random kernel."""
    subject, kernel, random = random_subject(seed), draw_kernel(seed), Random(f"tuning {seed}")
    with suppress(AristotleError):
        tuning, group = drawn_tuning(subject.analysis, kernel, random), subject.trials[0].group
        trials = list(patch_trials(Launches(kernel, seed), group, tuning, random))
        return ProvedDraft(subject._replace(trials=trials), tuning)
    return None
