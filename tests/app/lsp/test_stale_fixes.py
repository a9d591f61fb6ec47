import os
import sys

from tests.app.cli.test_rewriting import GAINING
from tests.app.lsp.editor import Editor

URI = "untitled:1"
WHOLE = {
    "textDocument": {"uri": URI},
    "range": {"start": {"line": 0, "character": 0}, "end": {"line": 6, "character": 0}},
    "context": {"diagnostics": []},
}
# The edit arrives while the fixes are being made.
EDITED_MEANWHILE = """
from lsprotocol import types
from aristotle.app.cli.main import main
from aristotle.app.lsp import server

async def actions_on(*arguments, made=server.actions_on):
    found = await made(*arguments)
    servers[0].workspace.put_text_document(types.TextDocumentItem("untitled:1", "opencl", 9, "// new"))
    return found

servers, configure = [], server.Server.configure
server.Server.configure = lambda self, options: servers.append(self) or configure(self, options)
server.actions_on = actions_on
main(["lsp"])
"""


def test_no_fix_is_offered_for_text_that_has_changed():
    with Editor(os.environ, command=(sys.executable, "-c", EDITED_MEANWHILE)) as editor:
        assert "LM104" in {code for code, *_ in editor.open(URI, GAINING).hints(URI)}
        assert editor.ask("textDocument/codeAction", **WHOLE) == []


def test_a_fix_names_the_version_that_it_is_for():
    with Editor(os.environ, workspace={"workspaceEdit": {"documentChanges": True}}) as editor:
        (action,) = editor.open(URI, "").change(URI, GAINING).ask("textDocument/codeAction", **WHOLE)
    (change,) = action["edit"]["documentChanges"]
    assert change["textDocument"] == {"uri": URI, "version": 2} and change["edits"]
