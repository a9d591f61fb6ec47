import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aristotle
from aristotle.advisor.prediction.request import MAX_REQUEST_BYTES, REQUEST_FIELDS
from aristotle.app.server.jobs import MAX_BODY_BYTES
from aristotle.app.server.openapi import document
from tests.app.server.running import conforms

REQUEST = {"platform": "h100", "grid": [2048, 2048], "group": [16, 16], "maps": ["MAP-205", "MAP-302"]}
GENERAL = {
    "maps": [
        {"emap": 8, "imap": "block", "radius": 2},
        {"name": "b", "index": "x*n + k", "loops": {"k": "n"}, "type": "float"},
        {"name": "out", "index": "x*n + y", "mode": "write"},
        {"name": "table", "index": "random", "extent": 256, "loops": {"round": 14}, "space": "constant"},
    ]
}

words = st.sampled_from(["x", "n", "k", "random", "x*n + k", "MAP-408", "float", "write", "block", "16x16", "h100", ""])
keys = st.sampled_from(
    [
        "index",
        "loops",
        "name",
        "k",
        "n",
        "emap",
        "imap",
        "radius",
        "stop",
        "step",
        "extent",
        "plain",
        "mode",
        "guard",
        "type",
    ]
)
anything = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.integers(0, 16), st.floats(), st.text(max_size=4), words),
    lambda inner: st.one_of(st.lists(inner, max_size=3), st.dictionaries(keys, inner, max_size=3)),
    max_leaves=6,
)


@pytest.mark.parametrize("body", [REQUEST, GENERAL, {"maps": [{"index": "x", "mode": "write"}]}])
def test_the_answer_is_pythons_and_as_documented(client, body):
    answer = client.post("/predict", data=json.dumps(body)).json
    assert answer == aristotle.predict(**body).to_dict()
    conforms(body, "Request")
    conforms(answer, "Prediction")


def test_every_route_is_documented(client):
    assert set(client.get("/openapi.json").json["paths"]) == {
        rule.rule.replace("<", "{").replace(">", "}") for rule in client.application.url_map.iter_rules()
    }
    assert client.get("/health").json == {"status": "ok"}
    conforms(client.get("/maps").json[0], "Map")
    conforms(client.get("/platforms").json[0], "Platform")


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (b"", 400, "body"),
        (b"\xff\xfe\xfd", 400, "body"),
        (b"[]", 400, "body"),
        pytest.param(b"[" * 100_000, 400, "body", id="deep"),
        pytest.param(b" " * 300_000, 413, "body", id="large"),
        (b'{"maps": ["408"], "maps": []}', 400, "maps"),
        (b'{"maps": ["408"], "grid": [NaN, 1]}', 400, "grid"),
        (b'{"maps": [{"index": "open(1)"}]}', 400, "maps[0].index"),
        (b'{"maps": ["408"], "platform": "\\ud800"}', 400, "platform"),
    ],
)
def test_bad_requests(client, body, status, field):
    response = client.post("/predict", data=body)
    assert (response.status_code, response.json["field"]) == (status, field)
    conforms(response.json, "Error")


def test_wrong_routes_answer_in_json(client):
    assert [(r.status_code, r.is_json) for r in (client.get("/predict"), client.get("/nothing"))] == [
        (405, True),
        (404, True),
    ]


@settings(max_examples=150)
@given(st.sampled_from([*REQUEST, "args", "ops", "guard", "runtime_args", "may_alias"]) | keys, anything)
def test_no_value_in_any_field_gives_a_500(client, field, value):
    entry = {"index": "x*n + k", "loops": {"k": 9}}
    for body in (
        {"maps": [entry], field: value},
        {"maps": [{**entry, field: value}]},
        {"maps": [{"emap": 8, "imap": 4, field: value}]},
    ):
        assert client.post("/predict", data=json.dumps(body)).status_code in (200, 400)


SOURCE = "kernel void k(global float *a, global float *o) { int x = get_global_id(0); o[x] = a[x*STEP]; }"


def test_source_is_answered(client):
    reply = client.post("/predict", json={"source": SOURCE, "defines": {"STEP": 2}, "language": "OpenCL"}).json
    assert (reply["kernel"], [array["name"] for array in reply["maps"]]) == ("k", ["a"])
    conforms(reply, "Prediction")


@pytest.mark.parametrize("route", [path for path, own in document()["paths"].items() if "post" in own])
def test_source_cannot_include_the_servers_files(client, tmp_path, route):
    def answer():
        reply = client.post(route, json={"source": f'#include "{tmp_path}/secret.h"\n{SOURCE}'})
        return reply.status_code, reply.text

    without = answer()
    (tmp_path / "secret.h").write_text("#define STEP 2\n")
    assert answer() == without
    assert without[0] in (200, 400)


def test_the_document_has_every_field_of_a_request_and_of_a_prediction():
    schemas = document()["components"]["schemas"]
    answer = aristotle.predict(**REQUEST).to_dict()
    assert {*schemas["MapsRequest"]["properties"], *schemas["SourceRequest"]["properties"]} == set(REQUEST_FIELDS)
    assert schemas["Prediction"]["required"] == list(answer)
    assert schemas["Prediction"]["properties"]["maps"]["items"]["required"] == list(answer["maps"][0])
    assert MAX_BODY_BYTES == MAX_REQUEST_BYTES


@pytest.mark.parametrize("path", ["/page/__init__.py", "/page/..%2fserver%2fapp.py", "/page/..", "/page/%00.js"])
def test_only_the_pages_own_files_are_served(client, path):
    assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"source": 3}, "source"),
        ({"source": "int f();"}, "source"),
        ({"source": SOURCE, "maps": [108]}, "maps"),
        ({"source": SOURCE, "kernel": "j"}, "kernel"),
        ({"source": SOURCE, "language": "metal"}, "language"),
        ({"maps": [108], "defines": ["A"]}, "defines"),
    ],
)
def test_bad_source_requests_name_their_field(client, body, field):
    reply = client.post("/predict", json=body)
    assert (reply.status_code, reply.json["field"]) == (400, field)
