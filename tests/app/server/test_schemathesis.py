import subprocess
import sys
from pathlib import Path

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance"
)


def test_schemathesis_finds_no_500_and_no_undocumented_answer(server, tmp_path):
    """A short seeded run. benchmarks/tools/service_schema.py is the long one."""
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.address}/openapi.json"]
    options = ["--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", "8", "--seed", "1"]
    quiet = ["--suppress-health-check", "all", "--request-timeout", "120", "--generation-database", "none"]
    finished = subprocess.run([*command, *options, *quiet], cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout[-6000:]
