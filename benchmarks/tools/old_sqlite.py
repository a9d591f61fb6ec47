"""The README's first command and the database's tests, under old builds of SQLite from conda-forge.

python -m benchmarks.tools.old_sqlite [VERSION...]

Needs Linux, micromamba and a C compiler. RHEL and Rocky 9 ship 3.34.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import script_parser
from tests import ROOT

# A Python that was built against 3.36 or later wants these two at import. Aristotle calls neither.
STUBS = "int sqlite3_deserialize() { return 1; } void *sqlite3_serialize() { return 0; }"
COMMANDS = (
    "aristotle predict kernels/applications/gemv.cl --arg rows=65536 --arg cols=1024",
    "pytest -q tests/store tests/tools/exchange/test_archive.py",
)


def check(version: str, folder: Path) -> None:
    subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", f"sqlite={version}"], check=True)
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", folder / "stubs.so"], input=STUBS, text=True, check=True)
    environment = os.environ | {"LD_PRELOAD": f"{folder}/lib/libsqlite3.so.0 {folder}/stubs.so"}
    asked = [sys.executable, "-c", "import sqlite3; print(sqlite3.sqlite_version)"]
    found = subprocess.check_output(asked, env=environment, text=True).strip()
    assert found.startswith(version), f"this Python has SQLite {found} built in"
    print(f"SQLite {found}", flush=True)
    for command in COMMANDS:
        subprocess.run([sys.executable, "-m", *command.split()], env=environment, cwd=ROOT, check=True)


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("versions", nargs="*", default=("3.34", "3.36"))
    options = parser.parse_args()
    for wanted in options.versions:
        with TemporaryDirectory() as temporary:
            check(wanted, Path(temporary, "sqlite"))
