import json
import subprocess
import sys

import pytest

from aristotle.device.probing.child import Prober
from aristotle.device.probing.registry import PROBES
from aristotle.device.probing.session import platforms_in
from aristotle.device.probing.sum_family import ReductionVariant
from aristotle.errors import AristotleError
from aristotle.store.connection import connect
from aristotle.store.places import shipped_places, user_database
from aristotle.store.probes import VariantResult, read_figures, read_probes, stamped, store_probe
from aristotle.store.writing import add_platform
from aristotle.tools.ship.databases import ship_probes

_, DEVICE, RATES, _ = next(place.platform for place in shipped_places() if place.platform.name == "h100")
NAME = "test-card"
BEST = ReductionVariant("warp", 512, 4, 8, hint="bypass", finish="counted", unit_items=2048)


def store(probe, *findings, quick=False, version=None):
    with connect(user_database(), create=True) as connection:
        results = [stamped(probe, version or PROBES[probe].version, finding, quick) for finding in findings]
        return store_probe(connection, NAME, results)


def stored(probe):
    with connect(user_database()) as connection:
        return read_figures(connection, NAME, probe, PROBES[probe].version)


def took(variant, overhead_us):
    return VariantResult(variant, "ok", {"overhead_us": overhead_us})


@pytest.fixture
def card(home):
    home.mkdir()
    with connect(user_database(), create=True) as connection:
        add_platform(connection, DEVICE._replace(name="Test Card"), RATES, [])
    store("launch", took("synchronous", 12.345), took("queued", 2.5))
    store("enqueue", VariantResult("from the device", "unsupported", {}, "does not build"))
    store("sum", VariantResult("best", "ok", {"time_us": 340.0, "bytes_per_ns": 3158.0, **BEST._asdict()}))


def test_a_run_replaces_the_last_unless_it_says_less(card):
    assert not store("launch", took("synchronous", 1.0), quick=True)
    assert not store("launch", VariantResult("the rest", "failed", {}, "crashed"))
    assert stored("launch") == {"synchronous": {"overhead_us": 12.345}, "queued": {"overhead_us": 2.5}}
    assert store("launch", took("queued", 3.0))
    assert stored("launch") == {"queued": {"overhead_us": 3.0}}


def test_a_quick_run_replaces_a_quick_one_or_another_versions(card):
    store("launch", took("queued", 1.0), version=99)
    assert stored("launch") == {}
    assert store("launch", took("queued", 2.0), quick=True) and store("launch", took("queued", 3.0), quick=True)
    assert stored("launch") == {"queued": {"overhead_us": 3.0}}


def test_a_device_that_was_never_collected_is_probed_and_shown_again(run, monkeypatch):
    monkeypatch.setattr(Prober, "rates", lambda self: RATES)
    status, out, err = run("probe", "--device", "cpu", "--quick", "--only", "LAUNCH", "--format", "json")
    answer = json.loads(out)
    assert status == 0 and "has not been measured before" in err
    assert [(r["variant"], r["status"], r["is_quick"]) for r in answer["results"]] == [
        ("synchronous", "ok", True),
        ("queued", "ok", True),
    ]
    assert json.loads(run("probe", "--platform", answer["platform"], "--format", "json")[1]) == answer
    assert "on h100" in run("predict", "408")[1]


def test_results_are_shown_even_if_the_rates_cannot_be_measured(run, monkeypatch):
    def refuse(self):
        raise AristotleError("a driver's fault")

    monkeypatch.setattr(Prober, "rates", refuse)
    status, out, err = run("probe", "--device", "cpu", "--quick", "--only", "launch")
    assert status == 0 and out.startswith("Not stored") and "queued" in out and "a driver's fault" in err
    assert platforms_in(user_database()) == {}


def test_stored_results_need_no_opencl(card):
    script = "import sys; sys.modules['pyopencl'] = None; from aristotle.app.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "probe", "--platform", "test c"]
    lines = [" ".join(line.split()) for line in subprocess.check_output(command, text=True).splitlines()]
    assert {"synchronous 12.3", "from the device unsupported: does not build"} <= set(lines)


def test_the_plot_names_figures_and_what_is_unsupported(card, run, tmp_path):
    assert run("probe", "--platform", NAME, "--plot", tmp_path / "probes.svg")[0] == 0
    drawing = (tmp_path / "probes.svg").read_text()
    assert all(text in drawing for text in ("launch: overhead us", "12.3", "unsupported", "3,158"))


@pytest.mark.parametrize(
    ("language", "has", "lacks"),
    [("opencl", "atom_add(state", "not run"), ("CUDA", "ld.global.nc", "hip"), ("hip", "was not run", "ld.global")],
)
def test_the_winners_source_is_printed_alone(card, run, language, has, lacks):
    status, out, _ = run("probe", "--platform", NAME, "--source", language)
    assert status == 0 and out.startswith("// Sums") and out.endswith("}\n")
    assert has in out and lacks not in out and "4 groups for each compute unit" in out.replace("\n//", "")


def test_many_variants_are_excerpted_unless_asked_for(card, run):
    pairs = [VariantResult(f"pair {n}", "ok", {"speedup": (n * 7 % 50) / 10, "counts": [n]}) for n in range(50)]
    store("gathering", *pairs, VariantResult("pair 50", "failed", {}, "they differ"))
    out = run("probe", "--platform", NAME)[1]
    assert out.count("  pair ") == 13 and "4.9" in out and "they differ" in out and "counts" not in out
    assert run("probe", "--platform", NAME, "--only", "gathering")[1].count("  pair ") == 51


def test_stored_text_cannot_get_into_the_source(card, run):
    store("sum", VariantResult("best", "ok", BEST._replace(group="1))) void evil(")._asdict()))
    status, out, err = run("probe", "--platform", NAME, "--source", "cuda")
    assert (status, out) == (2, "") and "for its group" in err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--only", "sum, lunch"], "did you mean launch?"),
        (["--only", ""], "there is no probe ''"),
        (["--only", "ring", "--source", "hip"], "add sum to --only"),
        (["--plot", "probes.txt"], "must end in"),
        (["--platform", "nowhere"], "unknown platform"),
        (["--platform", "h"], "could be"),
        (["--platform", NAME, "--quick"], "runs nothing"),
        (["--platform", NAME, "--only", "ring"], "no results of the ring probe"),
    ],
)
def test_bad_requests_are_refused(card, run, arguments, said):
    status, out, err = run("probe", *arguments)
    assert (status, out) == (2, "") and said in err


@pytest.mark.parametrize("change", [{"driver": "1"}, {"compute_units": 1}, None])
def test_results_ship_only_to_the_same_device_or_a_new_file(card, tmp_path, change):
    target = tmp_path / "card.sqlite"
    if change:
        with connect(target, create=True) as connection:
            add_platform(connection, DEVICE._replace(name="Test Card", **change), RATES, [])
    if change == {"compute_units": 1}:
        with pytest.raises(AristotleError, match="another device"):
            ship_probes(user_database(), target)
        return
    assert ship_probes(user_database(), target) == f"Stored in {target}: launch, enqueue, sum"
    with connect(target) as connection:
        notes = [result.note for result in read_probes(connection, NAME if change else "card", "launch")]
    assert notes == [f"driver {DEVICE.driver}" if change else ""] * 2


@pytest.mark.parametrize("place", shipped_places(), ids=lambda place: place.platform.name)
def test_every_shipped_platform_has_every_probe_and_no_failure(place):
    with connect(place.database) as connection:
        results = read_probes(connection, place.platform.name)
    assert {result.probe for result in results} == set(PROBES)
    assert {result.status for result in results} <= {"ok", "unsupported"}
