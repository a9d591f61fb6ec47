"""A real collection on PoCL, killed and resumed."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from aristotle.store.reading import FEWEST_PAIRS


def stored_pairs(home):
    try:
        with closing(sqlite3.connect(f"file:{home}/measurements.sqlite?mode=rw", uri=True)) as connection:
            return connection.execute("SELECT kernel, stage, samples_us FROM pairs WHERE run = 1").fetchall()
    except sqlite3.OperationalError:
        return []


def collect_until_killed(home, pairs):
    command = [sys.executable, "-m", "aristotle", "collect", "--device", "cpu", "--budget", "400"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while len(stored_pairs(home)) < pairs:
                assert process.poll() is None
                time.sleep(0.2)
        finally:
            process.kill()
    return stored_pairs(home)


def test_a_killed_collection_resumes_and_answers(home, run):
    first = collect_until_killed(home, 3)
    assert json.loads(run("predict", "408", "--format", "json")[1])["platform"] == "h100"

    second = collect_until_killed(home, FEWEST_PAIRS)
    assert second[: len(first)] == first
    assert len({row[:2] for row in second}) == len(second)

    status, output, _ = run("collect", "--device", "cpu", "--budget", "1")
    assert status == 0 and "left out of training" in " ".join(output.split())
    (mine,) = [platform for platform in json.loads(run("platforms", "--format", "json")[1]) if not platform["shipped"]]
    assert mine["failures"] == 0 and all(rate > 0 for rate in mine["rates"].values())
    answer = json.loads(run("predict", "408", "--platform", mine["name"], "--format", "json")[1])
    assert answer["platform"] == mine["name"]
