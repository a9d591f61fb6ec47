import json
from math import log2

import pytest

from aristotle.ir.catalogue import CATALOGUE, EMAPS
from tests.store.homes import OLD, edited, fresh


@pytest.fixture
def theirs(tmp_path):
    """Another machine's data folder: real pairs and a failure, and a probe."""
    home = fresh(tmp_path / "theirs")
    with edited(home) as connection:
        row = ("barriers", 1, "local", "ok", json.dumps({"each_ns": [1.5, None]}), "two\nlines", "2026-01-02")
        connection.execute(
            "INSERT INTO probes SELECT id, ?, ?, ?, ?, ?, ?, ? FROM platforms WHERE name = ?", (*row, OLD)
        )
    return home


@pytest.fixture
def paper_rows():
    """Made up, in the shape of the paper's file. On `Lawful` the pattern decides; on `Erratic` nothing does."""
    rows = [
        [
            "device",
            "pattern",
            "shape",
            "n",
            "time_without_ms",
            "time_with_ms",
            "speedup",
            "rel_iqr_without",
            "rel_iqr_with",
        ]
    ]
    for number, entry in CATALOGUE.items():
        for n in (512, 1024, 2048):
            lawful = (4 if "x" in EMAPS[entry.emap - 1][0] else 0.5) * (1 + log2(n / 512) / 10)
            for device, speedup in (
                ("Lawful GPU 9000", lawful),
                ("Erratic CPU", 2.0 ** (number * n // 512 * 7 % 5 - 2)),
            ):
                rows.append(
                    [device, number, entry.imap, n, f"{speedup * n / 8e3:.6g}", n / 8e3, f"{speedup:.6g}", 0.03, 0.04]
                )
    return [list(map(str, row)) for row in rows]
