"""An open document, and when it is checked."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from aristotle.advisor.lint.hint import SourceRange
from aristotle.app.lsp.actions import Action, actions
from aristotle.app.lsp.analysis import DocumentAnalysis
from aristotle.app.lsp.quiet import PublishedHints, in_full, quietly

# Checking holds Python's lock, so a second thread would only slow the first.
_CHECKER = ThreadPoolExecutor(1, "check")
# Apart, so that a hover need not wait for the check of another document.
_DESCRIBER = ThreadPoolExecutor(1, "hover")


class Document:
    """All of it runs on the event loop. Only `analyse` leaves it."""

    def __init__(self, publish: Callable[[PublishedHints], None]) -> None:
        self._publish = publish
        self._shown: PublishedHints | None = None
        self._task: asyncio.Task[None] | None = None
        self._owes_everything = False

    def check(self, analyse: Callable[[], DocumentAnalysis], delay_s: float = 0, is_quiet: bool = False) -> None:
        """Drops any check that has not been published yet."""
        self.cancel()
        self._owes_everything |= not is_quiet
        self._task = asyncio.create_task(self._check(analyse, delay_s))

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def analysis_of(self, text: str) -> DocumentAnalysis | None:
        """None if the text has changed again by the time that it is checked."""
        # A save can replace the awaited check with another of the same text.
        while self._task and not self._task.done() and not self._is_showing(text):
            await asyncio.wait([self._task])
        return self._shown.analysis if self._shown and self._is_showing(text) else None

    def _is_showing(self, text: str) -> bool:
        return self._shown is not None and self._shown.analysis.text == text

    async def _check(self, analyse: Callable[[], DocumentAnalysis], delay_s: float) -> None:
        await asyncio.sleep(delay_s)
        analysis = await asyncio.get_running_loop().run_in_executor(_CHECKER, analyse)
        self._shown = quietly(analysis, self._shown) if self._shown and not self._owes_everything else in_full(analysis)
        self._owes_everything = False
        self._publish(self._shown)


async def hover_at(analysis: DocumentAnalysis, line: int, column: int) -> tuple[SourceRange, str] | None:
    return await asyncio.get_running_loop().run_in_executor(_DESCRIBER, analysis.hover_at, line, column)


async def actions_on(analysis: DocumentAnalysis, first_line: int, last_line: int) -> list[Action]:
    return await asyncio.get_running_loop().run_in_executor(_DESCRIBER, actions, analysis, first_line, last_line)
