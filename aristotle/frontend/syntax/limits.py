"""What one parse may take."""

MOST_TEXT_BYTES = 4 << 20
MOST_MEMORY_BYTES = 2 << 30
MOST_DEPTH = 1000  # of the tree
FILE_SECONDS = 90.0  # of processor time, or of being blocked; a real file that includes Thrust can take 40
NAMELESS_SECONDS = 5.0  # for text that is in no file, which may come from a stranger


class Refusal(Exception):
    """The parser's process gives up on a text, and says why."""
