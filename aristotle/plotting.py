"""Pictures, drawn by Matplotlib, which is optional."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from aristotle.errors import AristotleError, InputError
from aristotle.outputs import FileKind, check_output, write_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart without colour vision.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"
_KINDS = {
    ".png": FileKind("a PNG picture", re.compile(rb"\x89PNG").match),
    # The root element, as a web page or a program can have one inside.
    ".svg": FileKind(
        "an SVG picture", re.compile(rb"(?s)(\xef\xbb\xbf)?\s*(?><!--.*?-->\s*|<[?!][^>]*>\s*)*<svg\b").match
    ),
    ".pdf": FileKind("a PDF file", re.compile(rb"%PDF-").match),
}


def check_picture(path: Path, force: bool, inputs: Iterable[str] = ()) -> None:
    """Refuses before the work, not after it, a picture that cannot be drawn."""
    if path.suffix.lower() not in _KINDS:
        raise InputError("--plot", f"must end in one of {', '.join(_KINDS)}")
    check_output(path, _KINDS[path.suffix.lower()], force, inputs)
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise AristotleError("plots need Matplotlib: pip install matplotlib (the `plot` extra)") from None


@contextmanager
def picture(path: Path, width_inches: float, height_inches: float, force: bool) -> Iterator["Figure"]:
    """A figure that is saved at the end."""
    check_picture(path, force)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A `$` in a kernel's or device's name stays text.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(width_inches, height_inches), dpi=110, layout="constrained")
        yield figure
        content, suffix = BytesIO(), path.suffix.lower()
        figure.savefig(content, format=suffix[1:])
    write_output(path, _KINDS[suffix], content.getvalue(), force)
