"""Between Aristotle's places and hints, and the protocol's, which count from 0 and usually in UTF-16."""

from collections.abc import Sequence

from lsprotocol import types
from pygls.workspace import PositionCodec

from aristotle.advisor.lint.hint import Hint, SourceRange

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
}


class Positions:
    def __init__(self, lines: Sequence[str], codec: PositionCodec) -> None:
        self._lines = lines
        self._codec = codec

    def diagnostic(self, hint: Hint) -> types.Diagnostic:
        severity = _SEVERITIES[hint.severity]
        return types.Diagnostic(self.range(hint.place), hint.message, severity, hint.code, source="aristotle")

    def range(self, place: SourceRange) -> types.Range:
        return types.Range(self._position(place.line, place.column), self._position(place.end_line, place.end_column))

    def line_and_column(self, position: types.Position) -> tuple[int, int]:
        found = self._codec.position_from_client_units(self._lines, position)
        return found.line + 1, found.character + 1 - self._uncounted(found.line)

    def _position(self, line: int, column: int) -> types.Position:
        row = min(line, len(self._lines)) - 1
        return self._codec.position_to_client_units(self._lines, types.Position(row, column - 1 + self._uncounted(row)))

    def _uncounted(self, row: int) -> int:
        """Places leave out a byte-order mark, which a few editors send."""
        return row == 0 and self._lines[0].startswith("\ufeff")
