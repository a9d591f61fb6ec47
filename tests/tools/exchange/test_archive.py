import gzip
import json

import pytest

from aristotle.advisor.prediction.platforms import shipped
from aristotle.ir.steps import KernelVariant, LaunchShape, Step
from aristotle.store.connection import connect
from aristotle.store.records import MAIN_RUN, Pair, TimedVariant, Timing
from aristotle.store.writing import Recorder
from aristotle.tools.exchange import archive, transfer
from aristotle.tools.exchange.extracting import extract
from aristotle.transform.plan.recipe import Recipe
from tests.store.homes import DATABASE, OLD, command, edited, rows, succeeds
from tests.support import kernel_of, plan_of


@pytest.fixture
def export(theirs, tmp_path):
    succeeds(theirs, "export", tmp_path / "x.aristotle", "--note", "Ada's desk")
    return tmp_path / "x.aristotle"


@pytest.fixture
def untrained(monkeypatch):
    monkeypatch.setattr(transfer, "_trained", lambda *_: "this test does not train")


def edit(path, change):
    lines = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    change(lines)
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))


def first(lines, kind):
    return next(line[kind] for line in lines if kind in line)


def imported(home, path):
    (report,) = json.loads(succeeds(home, "import", path, "--format", "json"))
    return report


def test_a_platform_arrives_whole_and_trained_and_is_not_the_default(theirs, export, home):
    assert len(json.loads(succeeds(home, "platforms", "--format", "json"))) == len(shipped())
    report = imported(home, export)
    assert (report["platform"], report["new_pairs"], report["new_failures"], report["new_probes"]) == (OLD, 137, 1, 1)
    sent, arrived = (extract(folder / DATABASE, OLD) for folder in (theirs, home))
    assert arrived.facts == sent.facts._replace(collected_at="")
    assert (arrived.kernels, arrived.pairs, arrived.failures) == (sent.kernels, sent.pairs, sent.failures)
    assert [json.loads(probe.figures) for probe in arrived.probes] == [{"each_ns": [1.5, None]}]
    assert (home / "models" / f"{OLD}.npz").exists()
    listed = json.loads(succeeds(home, "platforms", "--format", "json"))[-1]
    (origin,) = listed["origins"]
    assert (listed["source"], origin["file"], origin["note"]) == ("imported", "x.aristotle", "Ada's desk")
    assert origin["collected_at"] == sent.facts.collected_at
    assert " on h100 " in succeeds(home, "predict", 408)
    assert f" on {OLD}" in succeeds(home, "predict", 408, "--platform", "old")


def test_importing_again_changes_nothing_and_origins_travel_on(export, home, tmp_path, untrained):
    imported(home, export)
    before = rows(home)
    assert (imported(home, export)["known_pairs"], rows(home)) == (137, before)
    succeeds(home, "export", tmp_path / "on.aristotle", "--platform", OLD)
    imported(tmp_path / "third", tmp_path / "on.aristotle")
    assert {o.file for o in extract(tmp_path / "third" / DATABASE, OLD).origins} == {"x.aristotle", "on.aristotle"}


def test_merging_keeps_our_times_and_adds_the_rest(theirs, export, untrained):
    with edited(theirs) as connection:
        connection.execute("UPDATE platforms SET name = 'ours'")
        connection.execute("DELETE FROM times WHERE rowid IN (SELECT rowid FROM times LIMIT 10)")
        connection.execute("UPDATE times SET baseline_us = 7 WHERE run = 2")
    report = imported(theirs, export)
    assert [report[key] for key in ("platform", "new_pairs", "known_pairs", "differing_pairs")] == ["ours", 10, 127, 7]
    assert {pair.naive_us for pair in extract(theirs / DATABASE, "ours").pairs if pair.run == 2} == {7}


def test_a_twin_kernels_arrays_are_matched_by_what_they_do(theirs, tmp_path, untrained):
    def add(home, kernel, *stages):
        with connect(home / DATABASE) as connection:
            timing = Timing(3.0, 2.0, 0.01, ((3000, 2000),))
            pairs = [Pair(stage, Recipe(), plan_of(kernel, *stage).summary(), timing) for stage in stages]
            Recorder(connection, OLD).add(kernel, MAIN_RUN, pairs, [])

    ours = tmp_path / "ours"
    succeeds(theirs, "export", tmp_path / "x")
    imported(ours, tmp_path / "x")
    add(ours, kernel_of("205", "302", grid=[96, 96]), ("a",), ("a", "b"))
    add(theirs, kernel_of("302", "205", grid=[96, 96]), ("a",), ("b",), ("a", "b"))
    succeeds(theirs, "export", tmp_path / "x")
    assert imported(ours, tmp_path / "x")["new_pairs"] == 1
    assert [pair.stage for pair in extract(ours / DATABASE, OLD).pairs[-3:]] == ["a", "a,b", "b"]


def test_pairs_of_another_recipe_are_reported_and_do_not_count_as_collected(theirs, export, untrained):
    with edited(theirs) as connection:
        connection.executescript("DELETE FROM times; DELETE FROM failures; UPDATE recipes SET chunk = 64")
    assert imported(theirs, export)["unused_pairs"] == 98
    with connect(theirs / DATABASE) as connection:
        assert {run for _, run in Recorder(connection, OLD).done()} == {-1, 0}


def test_a_file_does_not_change_the_recipe_under_a_platforms_pairs(theirs, export, untrained):
    with edited(theirs) as connection:
        connection.execute("UPDATE recipes SET generator = 0")
    edit(export, lambda lines: lines[1]["recipes"]["1"].update(chunk=64))
    imported(theirs, export)
    assert [recipe.chunk for recipe in extract(theirs / DATABASE, OLD).facts.recipes.values()] == [16]


VARIANTS = [
    KernelVariant((Step.of("outputs", x=4, y=1), Step.of("novel", arrays=["a"], how={"deep": [1.5, None, "\u00e9"]}))),
    KernelVariant((), LaunchShape((96, 96, 1), (32, 2, 1))),
]


@pytest.fixture
def with_variants(theirs, tmp_path):
    with connect(theirs / DATABASE) as connection:
        timed = [
            TimedVariant(variant, {"registers": 40}, Timing(3.0, 2.0, 0.01, ((3000, 2000),))) for variant in VARIANTS
        ]
        Recorder(connection, OLD).add(kernel_of("205", "302", grid=[96, 96]), MAIN_RUN, timed, [])
    succeeds(theirs, "export", tmp_path / "v.aristotle")
    return tmp_path / "v.aristotle"


def test_unknown_steps_travel_and_survive_a_repair_and_are_not_trained_on(theirs, with_variants, home, tmp_path):
    assert json.loads(gzip.decompress(with_variants.read_bytes()).splitlines()[0])["version"] == 2
    assert "Trained on 91 pairs" in " ".join(succeeds(home, "import", with_variants).split())
    with connect(home / DATABASE) as connection, connection:
        connection.execute("DELETE FROM probes")
    assert "Rebuilt" in succeeds(home, "repair")
    sent, arrived = (extract(folder / DATABASE, OLD).variants for folder in (theirs, home))
    assert arrived == sent and [time.variant for _, time in arrived] == VARIANTS
    assert "137 pairs" in succeeds(theirs, "export", tmp_path / "x.csv")


def test_a_known_variant_is_not_added_again(theirs, with_variants, untrained):
    edit(with_variants, lambda lines: first(lines, "variant").update(time_us=1))
    report = imported(theirs, with_variants)
    assert [report[key] for key in ("new_pairs", "known_pairs", "differing_pairs")] == [0, 139, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": {}}, "steps: must be a list"),
        ({"steps": [7]}, "steps: must be an object"),
        ({"steps": [{"x": 4}]}, "steps.step"),
        ({"steps": [{"step": "s", "x": float("nan")}]}, "steps: must be a number"),
        ({"steps": [{"step": "s", "arrays": ["z"]}]}, "must name arrays"),
        ({"steps": [{"step": "s", "arrays": None}]}, "steps.arrays"),
        ({"steps": [{"step": "stage", "arrays": ["a"], **Recipe()._asdict()}]}, "write that as a pair"),
        ({"launch": {"grid": [64]}}, "has no group"),
        ({"launch": {"grid": [0], "group": [1]}}, "launch.grid"),
        ({"time_us": 0}, "time_us"),
        ({"plan": []}, "plan: must be an object"),
    ],
)
def test_a_faulty_variant_is_refused(with_variants, home, change, message):
    edit(with_variants, lambda lines: first(lines, "variant").update(change))
    status, _, err = command(home, "import", with_variants)
    assert status == 2 and message in err and not home.exists()


def test_a_platform_that_was_only_probed_travels(theirs, home, tmp_path):
    with edited(theirs) as connection:
        connection.executescript("DELETE FROM times; DELETE FROM failures; DELETE FROM recipes")
    assert "name one, such as old-xeon" in command(theirs, "export", tmp_path / "x")[2]
    succeeds(theirs, "export", tmp_path / "x", "--platform", "OLD")
    report = imported(home, tmp_path / "x")
    assert (report["new_probes"], report["problem"]) == (1, "it has no pairs yet")


@pytest.mark.parametrize(
    ("change", "is_taken"),
    [
        ({"measured_at": "2027"}, True),
        ({"measured_at": "2025"}, False),
        ({"measured_at": "2027", "status": "failed"}, False),
        ({"measured_at": "2027", "figures": {"quick": True}}, False),
    ],
)
def test_the_better_run_of_a_probe_is_kept_whole(theirs, export, untrained, change, is_taken):
    edit(export, lambda lines: first(lines, "probe").update(change, variant="other"))
    imported(theirs, export)
    assert [probe.variant for probe in extract(theirs / DATABASE, OLD).probes] == ["other" if is_taken else "local"]


def test_pairs_of_one_family_are_stored_and_stop_no_other_platform(theirs, home, tmp_path):
    with edited(theirs) as connection:
        connection.execute("DELETE FROM times")
    with connect(theirs / DATABASE) as connection:
        recorder = Recorder(connection, OLD)
        for kernel in (kernel_of("408", grid=[16 * n, 64]) for n in range(1, 32)):
            plan = plan_of(kernel, recipe=recorder.recipe())
            recorder.add(kernel, MAIN_RUN, [Pair(plan.stage, plan.recipe, plan.summary(), Timing(3, 2, 0, ()))], [])
    succeeds(theirs, "export", tmp_path / "x")
    assert "too few families" in imported(home, tmp_path / "x")["problem"]
    *_, answer = json.loads(succeeds(home, "compare", 110, "--format", "json"))
    assert (answer["platform"], answer["verdict"]) == (OLD, "unknown")


@pytest.mark.parametrize(
    ("wish", "name"),
    [
        ("../../Outside", "outside"),
        ("/", "device"),
        ("H100", "h100-2"),
        ("pocl", "pocl-2"),
        ("nul", "nul-2"),
        ("a-other-recipe", "a"),
        ("<b>\x1b[2J</b>", "b-2j-b"),
    ],
)
def test_a_name_stays_in_the_models_folder_and_shadows_nothing(export, home, untrained, wish, name):
    edit(export, lambda lines: lines[1].update(name=wish))
    assert imported(home, export)["platform"] == name


FAULTS = {
    "has format 3": lambda lines: lines[0].update(version=3),
    "not an Aristotle export": lambda lines: lines.pop(0),
    "of its 199 records": lambda lines: lines.pop(),
    "after the last one": lambda lines: lines.append(lines[-1]),
    "line 2: rates.barrier_ns": lambda lines: lines[1]["rates"].update(barrier_ns=0),
    "device.compute_units": lambda lines: lines[1]["device"].update(compute_units=0),
    "has no driver": lambda lines: lines[1]["device"].pop("driver"),
    "line 3: maps": lambda lines: first(lines, "kernel")["maps"][0].update(index="__import__('os')"),
    "naive_us": lambda lines: first(lines, "pair").update(naive_us=float("nan")),
    "kernel: must be": lambda lines: first(lines, "pair").update(kernel=10**6),
    "stage: must name": lambda lines: first(lines, "pair").update(stage="nothing"),
    "generator: is 99": lambda lines: first(lines, "pair").update(generator=99),
    "plan.tiles": lambda lines: first(lines, "pair")["plan"].update(tiles=[7]),
    "not Base64": lambda lines: first(lines, "pair").update(samples_us="é"),
    "naive and staged in turn": lambda lines: first(lines, "pair").update(samples_us="AAAA"),
    "figures: must be": lambda lines: first(lines, "probe").update(figures={"a": [float("inf")]}),
    "levels deep": lambda lines: first(lines, "probe").update(figures={"a": json.loads("[" * 50 + "]" * 50)}),
    "longer than 1 MiB": lambda lines: first(lines, "probe").update(note="x" * 2**20),
    "no field 'outside_pair'": lambda lines: lines[-1].update(outside_pair={}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_export_is_refused_by_name_before_anything_is_stored(export, home, message):
    edit(export, FAULTS[message])
    status, _, err = command(home, "import", export)
    assert status == 2 and str(export) in err and message in err
    assert not home.exists()


def test_the_size_is_limited_after_decompression_too(export, home, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 2**21)
    export.write_bytes(gzip.compress(bytes(2**22)))
    assert "more than 2 MiB when decompressed" in command(home, "import", export)[2]


def test_an_interrupted_training_stores_nothing(export, home, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(transfer, "_trained", interrupt)
    assert command(home, "import", export)[0] == 130 and not home.exists()


def test_an_export_replaces_no_database_or_folder(theirs):
    before = (theirs / DATABASE).read_bytes()
    assert "reads that file" in command(theirs, "export", theirs / DATABASE, "--force")[2]
    assert "not a plain file" in command(theirs, "export", theirs / "models")[2]
    assert (theirs / DATABASE).read_bytes() == before
