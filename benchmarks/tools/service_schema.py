"""Schemathesis against a running server's own OpenAPI document, and then damaged kernels on every route.

python -m benchmarks.tools.service_schema [EXAMPLES]

Text made from the schema alone is never a kernel, so it would not get past the parser.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks import script_parser
from benchmarks.speed.service import application_sources, served

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance"
)
ROUTES = ("/predict", "/compare", "/picture", "/lint", "/rewrite", "/generate", "/sweep")
GROUPS = (None, None, [1], [7], [64], [3, 5], [32, 32], [4, 4, 4])
GRIDS = (None, None, None, [64], [100, 37], [64, 64, 64], [2**30])


def damaged(source: str, random: Random) -> str:
    """With up to two names or numbers replaced by others of the file, which often still compiles."""
    parts = re.split(r"(\b\w+\b)", re.sub(r"//.*", "", source))
    words = [at for at in range(1, len(parts), 2) if len(parts[at]) < 4]
    for at in random.sample(words, random.randint(0, 2)):
        parts[at] = random.choice([parts[random.choice(words)], "0", "1000000"])
    return "".join(parts)


def try_kernels(address: str, kernels: int) -> bool:
    random, sources, statuses = Random(0), application_sources(), Counter[int]()
    with closing(HTTPConnection(address.removeprefix("http://"))) as connection:
        for _ in range(kernels):
            source = damaged(random.choice(sources), random)
            body = json.dumps({"source": source, "group": random.choice(GROUPS), "grid": random.choice(GRIDS)})
            for route in ROUTES:
                connection.request("POST", route, body.encode())
                with connection.getresponse() as reply:
                    reply.read()
                    statuses[reply.status] += 1
                    if reply.status not in (200, 400):
                        print(reply.status, route, body, flush=True)
    print(f"{kernels} kernels on {len(ROUTES)} routes, by status: {dict(statuses)}")
    return statuses.keys() <= {200, 400}


def main(examples: int) -> int:
    with served() as (address, _), TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{address}/openapi.json", "--checks", CHECKS]
        options = ["--max-examples", str(examples), "--seed", "1", "--suppress-health-check", "all"]
        status = subprocess.run([*command, *options, "--request-timeout", "120"], cwd=folder).returncode
        return int(not try_kernels(address, examples)) or status


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("examples", type=int, nargs="?", default=100)
    options = parser.parse_args()
    sys.exit(main(options.examples))
