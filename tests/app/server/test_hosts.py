import socket

import pytest

from aristotle.app.server.hosts import allowed_hosts
from aristotle.app.server.openapi import document
from tests.app.server.running import answer_on, conforms, serving

BODY = b'{"maps": ["MAP-408"]}'


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    options = ("--allow-host", "GPU.example.org", "--allow-host", "one.example.org:443", "--allow-host", "bücher.test")
    with serving(tmp_path_factory.mktemp("proxied"), options=options) as running:
        yield running


def ask(server, host, origin=None, method="POST", path="/predict"):
    connection = server.connect()
    headers = {"Host": host} | ({} if origin is None else {"Origin": origin})
    connection.request(method, path, BODY if method == "POST" else None, headers)
    return answer_on(connection)


def test_every_route_refuses_a_foreign_host_and_a_foreign_origin(server):
    routes = [(method.upper(), path) for path, methods in document()["paths"].items() for method in methods]
    for route in (*routes, ("OPTIONS", "/predict"), ("GET", "/absent")):
        for field, headers in (("Host", ("other.test", None)), ("Origin", ("localhost", "http://other.test"))):
            answer = ask(server, *headers, *route)
            assert (answer.status, answer.json["field"]) == (403, field) and "--allow-host" in answer.json["error"]
            conforms(answer.json, "Error")


@pytest.mark.parametrize(
    "host", ["localhost.other.test", "127.0.0.1.other.test", "notlocalhost", "other.test@localhost", "[::1", ""]
)
def test_a_name_that_only_looks_local_is_refused(server, host):
    assert ask(server, host, f"http://{host}").json["field"] == "Host"


@pytest.mark.parametrize(
    "origin", ["null", "", "http://localhost:3000", "http://localhost", "http://192.0.2.7:8000", "ftp://localhost:8000"]
)
def test_another_port_or_address_is_another_site(server, origin):
    assert ask(server, "localhost:8000", origin).status == 403


@pytest.mark.parametrize(
    "host", ["LocalHost:9", "localhost.:9", "a.localhost", "[::1]:9", "192.0.2.7:8000", f"{socket.gethostname()}:8000"]
)
def test_curl_and_the_page_work_by_address_and_by_the_machines_name(server, host):
    assert ask(server, host).status == ask(server, host, f"http://{host}").status == 200


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (b"GET /health HTTP/1.0", b"200"),
        (b"GET http://other.test/health HTTP/1.1\r\nHost: localhost", b"403"),
        (b"GET /health HTTP/1.1\r\nHost: other.test\r\nX-Forwarded-Host: localhost", b"403"),
        (b"POST /predict HTTP/1.1\r\nHost: other.test\r\nExpect: 100-continue\r\nContent-Length: 9", b"403"),
    ],
)
def test_other_forms_of_request(server, head, status):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head + b"\r\n\r\n")
        assert connection.recv(12)[-3:] == status


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("gpu.example.org", "https://gpu.example.org", 200),
        ("gpu.example.org:443", "https://gpu.example.org", 200),
        ("gpu.example.org", "https://gpu.example.org:8443", 200),
        ("127.0.0.1:8000", "https://gpu.example.org", 200),
        ("127.0.0.1:8000", "https://one.example.org", 200),
        ("xn--bcher-kva.test", None, 200),
        ("127.0.0.1:8000", "https://one.example.org:8443", 403),
        ("gpu.example.org:8000", "http://gpu.example.org:3000", 403),
        ("gpu.example.org", "https://example.org", 403),
        ("a.gpu.example.org", None, 403),
    ],
)
def test_a_proxy_is_allowed_by_name(proxied, host, origin, status):
    assert ask(proxied, host, origin).status == status


def test_a_team_reaches_it_by_the_machines_names(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Node7")
    monkeypatch.setattr(socket, "getfqdn", lambda _: "node7.example.org")
    assert allowed_hosts("node7-ib", []).own_names == {"node7-ib", "node7", "node7.local", "node7.example.org"}


@pytest.mark.parametrize("name", ["https://gpu.example.org", "*", "", "a..b"])
def test_a_bad_name_is_refused_at_the_start(run, name):
    status, _, err = run("serve", "--port", 0, "--allow-host", name)
    assert status == 2 and "--allow-host: must be a name" in err
