import json
import os
import subprocess
import sysconfig
from pathlib import Path

from tests import ROOT
from tests.app.cli.test_linting import DIVERGENT

PLUGIN = ROOT / "editors" / "neovim" / "aristotle.lua"
SCRIPT = """
local function hint_on(row)
  assert(vim.wait(60000, function() return #vim.diagnostic.get(0, { lnum = row }) > 0 end, 10), "no hint came")
  local hint = vim.diagnostic.get(0)[1]
  return { hint.code or hint.user_data.lsp.code, vim.fn.getline(hint.lnum + 1):sub(hint.col + 1, hint.col + 7) }
end
local opened = hint_on(2)
vim.api.nvim_buf_set_lines(0, 0, 0, true, { "", "" })
vim.fn.writefile({ vim.fn.json_encode({ opened, hint_on(4) }) }, "shown.json")
"""


def test_neovim_shows_a_hint_on_the_right_line_and_column(write, tmp_path):
    """Fails, and does not skip, where Neovim is missing."""
    text = "\ufeff" + DIVERGENT.replace("        barrier", "\t/* \u00e9\U0001f600 */ barrier").replace("\n", "\r\n")
    steps = ["-c", f"luafile {write('steps.lua', SCRIPT)}", "-c", "qall!"]
    environment = {
        **os.environ,
        **{f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "CACHE", "DATA", "STATE")},
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    }
    command = ["nvim", "--headless", "-n", "-u", PLUGIN, write("my kernels/k.cl", text), *steps]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=150)
    assert Path("shown.json").exists(), done.stderr
    assert json.loads(Path("shown.json").read_text()) == [["LM301", "barrier"]] * 2
