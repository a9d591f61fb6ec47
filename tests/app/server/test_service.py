"""The running service. A worker is held with SIGSTOP where a test needs a slow request, so that none is timed."""

import json
import logging
import os
import re
import select
import shutil
import signal
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import aristotle
from aristotle.app.cli.serving import greeting
from aristotle.app.server.log import Log
from tests.app.server.running import FLIP, PATIENCE_SECONDS, answer_on, conforms, is_alive, serving, until
from tests.store.homes import OLD_HOME, edited

MAPS = {"maps": ["MAP-205", "MAP-302"], "platform": "h100"}
SOURCE = {"source": FLIP, "platform": "h100"}

LONG_SWEEP = f"/sweep?sweep=group&sweep=n={','.join(str(512 + 32 * step) for step in range(32))}"
# Its sweep takes about twenty times the tight limit, so that a faster machine cannot finish it either.
COSTLY = {
    "source": "kernel void k(global const float *in, global float *out, int n) {"
    "int x = get_global_id(0), y = get_global_id(1); float sum = 0;"
    "for (int i = 0; i < 9; i++) for (int j = 0; j < 9; j++) {"
    + "".join(f"sum += in[(x*{k} + i)%977*n + (y + j*{k})%31];" for k in range(1, 17))
    + "} out[y*n + x] = sum; }",
    "platform": "h100",
}
TIGHT = """
LIMITS["slow"] = LIMITS["slow"]._replace(waiting=2, cpu_seconds=0.4)
LIMITS["quick"] = LIMITS["quick"]._replace(cpu_seconds=0.05)
connections.MOST_CONNECTIONS = 20
gateway.BODY_SECONDS = 1
"""


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("tight"), TIGHT) as running:
        yield running


def raw(server, data):
    connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS)
    connection.sendall(data)
    return connection


def answered(connections):
    ready = select.select([own.sock for own in connections], [], [], 0)[0]
    return [own for own in connections if own.sock in ready]


def test_it_listens_on_loopback_and_keeps_its_port_to_itself(server, run):
    assert server.address.startswith("http://127.0.0.1:") and "Warning" not in server.log
    assert server.ask("/predict", MAPS).json == aristotle.predict(**MAPS).to_dict()
    status, _, errors = run("serve", "--port", server.port)
    assert status == 2 and "cannot listen" in errors


@pytest.mark.parametrize(("host", "is_warned"), [("0.0.0.0", True), ("::", True), ("::1", False), ("127.0.0.2", False)])
def test_any_other_address_is_warned_of(host, is_warned):
    assert ("is not a loopback address" in greeting(host, 8000)) == is_warned


def test_a_full_slow_lane_refuses_at_once_and_holds_up_nothing_quick(tight):
    with tight.slow_lane_held():
        sent = [tight.send("/predict", SOURCE) for _ in range(6)]
        refused = until(lambda: len(found := answered(sent)) >= 3 and found)
        for answer in map(answer_on, refused):
            assert answer.status == 503 and int(answer.headers["Retry-After"]) >= 1
            conforms(answer.json, "Error")
        assert [tight.ask(*own).status for own in (("/predict", MAPS), ("/health",), ("/",))] == [200] * 3
    assert [answer_on(own).status for own in sent if own not in refused] == [200] * 3


def test_a_client_that_leaves_gives_up_its_place(tight):
    with tight.slow_lane_held():
        for gone in range(1, 6):
            with closing(tight.send("/lint", SOURCE)):
                tight.ask("/health")
            until(lambda gone=gone: tight.log.count("POST /lint - the client left") == gone)
        waiting = tight.send("/predict", SOURCE)
        tight.ask("/health")
    assert answer_on(waiting).status == 200


@pytest.mark.parametrize(
    "entries",
    [
        [{"emap": 16, "imap": "neighbor", "radius": 20}],
        # Few accesses, which only the quick lane's timer can tell from a quick request.
        [
            {"index": f"(x*{k} + i)%977*n + (y + j*{k})%31", "loops": {"i": 9, "j": 9}, "name": f"a{k % 5}"}
            for k in range(45)
        ],
    ],
)
def test_a_costly_description_moves_to_the_slow_lane(tight, entries):
    with tight.slow_lane_held():
        waiting = tight.send("/predict", {"maps": entries})
        assert [tight.ask("/predict", MAPS).status for _ in range(2)] == [200, 200]
        assert not answered([waiting])
    assert answer_on(waiting).status in (200, 422)


def test_a_request_past_its_time_is_refused_and_its_worker_replaced(tight):
    worker = tight.slow_worker()
    answer = tight.ask(LONG_SWEEP, COSTLY)
    assert (answer.status, "0.4 s of processor time" in answer.json["error"]) == (422, True)
    assert tight.slow_worker() != worker and not is_alive(worker)


def test_a_worker_that_dies_costs_one_request(tight):
    with tight.slow_lane_held() as worker:
        first = tight.send("/predict", SOURCE)
        tight.ask("/health")
        tight.ask("/health")
        os.kill(worker, signal.SIGKILL)
        assert answer_on(first).status == 503
    assert tight.ask("/predict", SOURCE).status == 200


def test_a_stuck_worker_is_killed_and_waiting_has_a_limit(tmp_path):
    setup = 'LIMITS["slow"] = LIMITS["slow"]._replace(wall_seconds=4, wait_seconds=0.2)\ngateway.IDLE_SECONDS = 1'
    with serving(tmp_path, setup) as server, server.slow_lane_held() as worker, raw(server, b"GET / HT") as idle:
        sent = [server.send("/predict", SOURCE) for _ in range(2)]
        assert sorted(answer_on(own).status for own in sent) == [422, 503]
        assert not is_alive(worker)
        assert idle.recv(1) == b""


def test_every_worker_has_a_cap_on_memory(server):
    server.slow_worker()
    limits = [Path(f"/proc/{process}/limits").read_text() for process in server.descendants()]
    assert len(limits) == 3 and all(re.search(rf"address space +{2 << 30} ", text) for text in limits)


def test_idle_and_slow_clients_make_way(tight):
    starts = (b"", b"POST /predict HTT", b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\n{")
    with ExitStack() as stack:
        held = [stack.enter_context(raw(tight, starts[number % 3])) for number in range(60)]
        assert tight.ask("/predict", MAPS).status == 200
        assert held[0].recv(1) == b""
        assert held[-1].recv(12) == b"HTTP/1.1 408"


def test_bodies_are_limited_however_they_come(server):
    for body in (b" " * 300_000, iter([b" " * 100_000] * 3)):
        connection = server.connect()
        connection.request("POST", "/predict", body)
        answer = answer_on(connection)
        assert (answer.status, answer.json["field"]) == (413, "body")
    body = json.dumps(MAPS).encode()
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with raw(server, head.encode()) as connection:
        assert connection.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_requests_are_logged_one_to_a_line(server):
    server.ask("/forged%0A2030-01-01T00:00:00Z%20x?a=%1b[2J")
    for line in (b"GET /\x1b[2J\x85 HTTP/1.1", b"GET /a HTTP/1.1\r\nX: \x00\nforged", b"GET /\xe2\x80\xa8b HTTP/1.1"):
        with raw(server, line + b"\r\nHost: localhost\r\n\r\n") as connection:
            assert connection.recv(12)[-3:] in (b"400", b"404")
    server.ask("/health?last")
    until(lambda: re.search(r"Z 127\.0\.0\.1 GET /health\?last 200 \d+ B \d+ ms\n", server.log))
    assert "GET /forged%0A2030" in server.log
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z [ -~]+", line) for line in server.log.splitlines()[1:])


def test_a_log_that_nobody_reads_blocks_nothing():
    reader, writer = os.pipe()
    log = Log(writer)
    for _ in range(30_000):
        log.emit(logging.makeLogRecord({"msg": "a line\nand another"}))
    with os.fdopen(reader, "rb") as lines:
        assert lines.readline().endswith(b"Z a line\\nand another\n")
        until(lambda: lines.read1(1 << 20) and not log.emit(logging.makeLogRecord({})) and not log._lost)
    log.close()
    os.close(writer)


def test_sigterm_finishes_what_is_in_flight_and_leaves_nothing(tmp_path):
    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) != 0

    with serving(tmp_path) as server, closing(server.connect()):
        body = json.dumps(MAPS).encode()
        with server.slow_lane_held():
            family = server.descendants()
            sent = [server.send("/predict", SOURCE) for _ in range(3)]
            uploading = server.connect()
            uploading.request("POST", "/predict", body[:9], {"Content-Length": len(body)})
            server.ask("/health")
            # As a service manager does, to all of them.
            for process in (server.process.pid, *family):
                os.kill(process, signal.SIGTERM)
            until(is_closed)
            uploading.send(body[9:])
        assert [answer_on(own).status for own in (*sent, uploading)] == [200] * 4
        assert server.process.wait(PATIENCE_SECONDS) == 0
    assert len(family) == 3 and not any(map(is_alive, family))
    assert [path.name for path in tmp_path.iterdir()] == ["log"]
    assert server.log.count("POST /predict 200") == 5 and "Traceback" not in server.log


@pytest.mark.parametrize("endings", [[signal.SIGKILL], [signal.SIGTERM, signal.SIGINT]])
def test_a_server_that_is_ended_at_once_takes_its_busy_workers_along(tmp_path, endings):
    with serving(tmp_path) as server:
        server.slow_worker()
        family = server.descendants()
        with closing(server.send(LONG_SWEEP, COSTLY)):
            server.ask("/health")
            for ending in endings:
                server.process.send_signal(ending)
            server.process.wait(PATIENCE_SECONDS)
        until(lambda: not any(map(is_alive, family)))
    assert "Traceback" not in server.log


def test_an_imported_or_retrained_platform_is_picked_up(tmp_path, home, run, monkeypatch):
    def speedups():
        asked = ({"maps": [408], "grid": [800, 800]}, {"source": FLIP})
        served = [server.ask("/predict", {**own, "platform": "old-xeon"}).json for own in asked]
        assert served == [aristotle.predict(**own, platform="old-xeon").to_dict() for own in asked]
        return served

    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("ARISTOTLE_HOME", str(shutil.copytree(OLD_HOME, tmp_path / "other")))
        assert run("export", tmp_path / "old.aristotle")[0] == 0
    with serving(tmp_path) as server:
        assert [server.ask("/predict", {**own, "platform": "old-xeon"}).status for own in (MAPS, SOURCE)] == [400, 400]
        assert run("import", tmp_path / "old.aristotle")[0] == 0
        assert "old-xeon" in [own["name"] for own in server.ask("/platforms").json]
        before = speedups()

        with edited(home) as connection:
            connection.execute("UPDATE times SET baseline_us = 3 * baseline_us")
        after = speedups()
        assert after != before
        assert run("train")[0] == 0
        assert speedups() == after

        (home / "models" / "old-xeon.npz").unlink()
        assert server.ask("/predict", {**MAPS, "platform": "old-xeon"}).status == 200
        assert (home / "models" / "old-xeon.npz").exists()
        until(lambda: "Training the model for old-xeon" in server.log)

        (home / "measurements.sqlite").write_bytes(b"damaged " * 999)
        answer = server.ask("/platforms")
        assert answer.status == 409 and str(home) not in answer.json["error"]
        assert server.ask("/predict", MAPS).status == 200
