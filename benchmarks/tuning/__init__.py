import sys
from importlib.util import find_spec
from types import SimpleNamespace

# The runner parses nothing, so its machine needs no libclang. But the backends of `verify` load that on import, through
# the module that has `define_lines`.
if not find_spec("clang"):
    sys.modules["aristotle.frontend.syntax.libclang"] = SimpleNamespace(PRELUDE_FOLDER=None, UnsavedFile=None)
