"""What a rule is, and what it is given."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from aristotle.advisor.lint.hint import Severity
from aristotle.advisor.prediction.kernel_answer import SourcePrediction, analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.description import shape_text
from aristotle.ir.trace import Region, span_in_kernel
from aristotle.ir.tree import Span


class Finding(NamedTuple):
    span: Span
    severity: Severity
    message: str
    related: Span | None = None  # its line takes the place of RELATED in the message


RELATED = "\0"


class LintContext:
    """One kernel, and the platforms that it is judged for."""

    def __init__(self, analysis: Analysis, platforms: tuple[PlatformModel, ...], is_chosen: bool) -> None:
        self.analysis = analysis
        self.platforms = platforms
        # Advice for a platform that nobody asked about must not fail a build.
        self.advice: Severity = "warning" if is_chosen else "information"

    @property
    def gpus(self) -> list[PlatformModel]:
        return [platform_model for platform_model in self.platforms if platform_model.platform.device.kind == "gpu"]

    @cached_property
    def judged(self) -> list[SourcePrediction]:
        return [analyse(self.analysis, known) for known in self.platforms]

    @cached_property
    def scope(self) -> str:
        """The sentence that ends a hint whose figures hold for one launch."""
        facts = self.analysis.facts
        given = [f"grid {shape_text(facts.grid)}"] * facts.is_grid_known
        given += [f"group {shape_text(facts.group)}"] * facts.is_group_known
        sentences = [f"For {' and '.join(given)}."] * bool(given)
        return " ".join(sentences + [f"Assumed: {'; '.join(facts.assumed)}."] * bool(facts.assumed))

    def local_limit(self, platform_model: PlatformModel) -> int:
        """CUDA can opt in to all that a compute unit has."""
        device = platform_model.platform.device
        can_opt_in = self.analysis.unit.language != "opencl" and device.kind == "gpu"
        return max(device.local_bytes, architecture_of(platform_model.platform).group_local_bytes * can_opt_in)

    def busiest_use(self, region: Region, is_store: bool = False) -> Span:
        own = [access for access in self.analysis.trace.accesses if access.region is region]
        return span_in_kernel(
            min(own, key=lambda t: ((t.mode != "read") != is_store, -len(t.context.loops), t.node.span.start))
        )


class Rule(NamedTuple):
    code: str
    name: str
    summary: str
    explanation: str
    check: Callable[[LintContext], Iterator[Finding]]
