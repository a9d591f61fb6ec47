"""How long after an edit the language server's diagnostics come, on a file of 500 lines. No text is sent twice.

python -m benchmarks.speed.editor
"""

import asyncio
import sys
from collections.abc import Callable
from time import perf_counter

import numpy as np
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks import script_parser
from tests import ROOT

FILE = ROOT / "tests/advisor/lint/editor_kernels.cl"
ROUNDS = 30
EDITS: dict[str, Callable[[str, int], str]] = {
    "new lines at the top": lambda text, n: "\n" * n + text,
    "an index in one kernel": lambda text, n: text.replace("b[AT(column, k, n)]", f"b[AT(column, k, n + {n})]"),
    "a half-typed statement": lambda text, n: text.replace("total += weight;", f"total += weight * ({n}"),
    "a size that every kernel is given": lambda text, n: text.replace(
        "n=2048 width=2048", f"n={2048 + 16 * n} width={2048 + 16 * n}"
    ),
}


async def main() -> None:
    text, uri = FILE.read_text(), FILE.as_uri()
    published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
    client = LanguageClient("benchmark", "1")
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))

    start = perf_counter()
    await client.start_io(sys.executable, "-m", "aristotle", "lsp")
    options = {"platforms": ["h100"]}
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), initialization_options=options))
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "opencl", 0, text)))
    hints = (await published.get()).diagnostics
    print(f"{len(text.splitlines())} lines, {text.count('__kernel')} kernels, {len(hints)} hints")
    print(f"from starting the server to the first hints: {perf_counter() - start:.2f} s")

    start = perf_counter()
    position = position_of(text, "b[AT(column, k, n)]")
    assert await client.text_document_hover_async(types.HoverParams(types.TextDocumentIdentifier(uri), position))
    print(f"the first hover: {1000 * (perf_counter() - start):.0f} ms")

    version = 0
    for name, edit in EDITS.items():
        times = []
        for number in range(1, ROUNDS + 1):
            version += 1
            change = types.TextDocumentContentChangeWholeDocument(edit(text, number))
            assert change.text != text
            start = perf_counter()
            client.text_document_did_change(
                types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(version, uri), [change])
            )
            assert (await published.get()).version == version
            times.append(1000 * (perf_counter() - start))
        print(f"{name}: {np.median(times):.0f} ms at the median, {max(times):.0f} ms at most")

    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()


def position_of(text: str, part: str) -> types.Position:
    lines = text[: text.index(part)].split("\n")
    return types.Position(len(lines) - 1, len(lines[-1]))


if __name__ == "__main__":
    script_parser(__doc__).parse_args()
    asyncio.run(main())
