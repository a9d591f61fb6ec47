"""Devices that were never measured, and which platform answers."""

import json
from types import SimpleNamespace

import pytest

import aristotle
from aristotle.advisor.prediction import choosing
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.costmodel.occupancy.architectures import architecture_of_device
from aristotle.costmodel.sheets.reading import counting_sheets, sheet_named, shipped_sheets, user_sheets_folder
from aristotle.device import installed
from aristotle.errors import InputError
from tests import ROOT

BLUR = (ROOT / "kernels/applications/box_blur.cu").read_text()
HIP = "#include <hip/hip_runtime.h>\n" + BLUR
COPY = {"maps": ["MAP-108"], "grid": [8192, 8192]}
SHEET = 'architecture = "sm_86"\nmultiprocessors = 30\nclock_mhz = 1500\nmemory_gb_per_s = 336\nl2_mb = 3\n'


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("A100", "a100"),
        ("NVIDIA A100-SXM4-80GB", "a100-80gb"),
        ("a10", "a10"),
        ("RTX 4090", "rtx4090"),
        ("4070 Ti", "rtx4070ti"),
        ("a4000", "rtxa4000"),
        ("sm_86", "rtx3090"),
        ("compute_80", "a100"),
        ("sm_90a", "h100"),
        ("orin-nano", "jetson-orin-nano"),
        ("MI250X", "gfx90a"),
        ("gfx90a:xnack-", "gfx90a"),
        ("RX 7900 XTX", "gfx1100"),
        ("gfx1201", "rdna"),
        ("Arc A770", "intel-gpu"),
        ("M2 Max", "apple"),
        ("Mali-G78", "arm"),
    ],
)
def test_a_device_goes_by_its_usual_names(given, name):
    assert choose_platform(given)[0].name == name


def test_a_laptops_gpu_is_not_taken_for_the_card():
    with pytest.raises(InputError, match="unknown platform"):
        choose_platform("NVIDIA GeForce RTX 4090 Laptop GPU")


@pytest.mark.parametrize("sheet", shipped_sheets().values(), ids=lambda sheet: sheet.name)
def test_every_sheet_gives_a_copy_the_time_of_its_memory(sheet):
    assert choose_platform(sheet.device)[0].name == sheet.name
    listed = architecture_of_device(sheet.device)
    assert listed is None or listed.name == sheet.architecture
    # In groups of 256, a B200 is limited by their dispatch.
    answer = aristotle.predict(**COPY, group=[32, 16], platform=sheet.name)
    assert 1 <= answer.naive_us / (2 * 4 * 8192**2 / sheet.memory_gb_per_s / 1000) < 2.6


def test_an_estimate_says_so_and_has_a_wider_interval():
    measured, estimated = (aristotle.predict(source=BLUR, platform=name) for name in ("h100", "a100"))
    assert {estimated.basis, estimated.best.drop_in.basis, estimated.maps[0].basis} == {"estimated"}
    assert estimated.interval[1] / estimated.interval[0] > 1.25 * measured.interval[1] / measured.interval[0]
    assert not estimated.per_launch


def test_doubles_are_slow_where_the_architecture_has_few_units():
    request = {"maps": [{"index": "x", "type": "double"}], "grid": 2**22, "group": 256, "ops": 400}
    a100, rtx4090 = (aristotle.predict(**request, platform=name).naive_us for name in ("a100", "rtx4090"))
    assert 6 < rtx4090 / a100 < 9


def test_atomics_are_estimated_too():
    source = "__global__ void k(const unsigned char *in, int *bins)"
    source += " { atomicAdd(bins + in[blockIdx.x*256 + threadIdx.x], 1); }"
    answer = aristotle.predict(source=source, grid=2**24, group=256, platform="t4")
    assert (answer.method, answer.basis) == ("gather", "estimated") and answer.speedup


@pytest.mark.parametrize("sheet", counting_sheets(), ids=lambda sheet: sheet.name)
def test_another_makers_gpu_gets_counts_and_no_figure(sheet):
    answer = aristotle.predict(maps=["MAP-204"], group=[64, 4], platform=sheet.name)
    assert (answer.verdict, answer.speedup, answer.naive_us) == ("unknown", None, None)
    assert "aristotle collect --quick" in answer.reason
    assert f"A load by {sheet.wave_items} work-items touches {sheet.wave_items} lines" in answer.maps[0].reason
    assert ("bank conflicts" in answer.maps[0].reason) == bool(sheet.banks)


@pytest.mark.parametrize("path", sorted(ROOT.glob("kernels/applications/*.hip")), ids=lambda path: path.name)
def test_no_figure_for_nvidia_reaches_a_hip_file(path, run):
    answer = json.loads(run("predict", path, "--format", "json")[1])
    assert (answer["platform"], answer["verdict"], answer["best"]["verdict"]) == ("amd", "unknown", "unknown")
    assert "h100" not in run("lint", path)[1] and "as fast" not in run("lint", path)[1]
    assert run("tune", path)[1] == path.read_text()


def test_a_hip_file_is_rewritten_on_request_with_no_promise(write, run):
    status, printed, said = run("rewrite", write("k.hip", HIP), "--stage", "src")
    assert (status, "__shared__" in printed, "speed-up 1" in said) == (0, True, False)


def build(write, name, flags):
    write(name, HIP if name.endswith(".hip") else BLUR)
    write("compile_commands.json", json.dumps([{"directory": ".", "file": name, "command": f"nvcc {flags} -c {name}"}]))
    return name


@pytest.mark.parametrize(
    ("name", "flags", "gpus", "configured", "platform"),
    [
        ("k.cu", "", (), None, "h100"),
        ("k.cu", "-arch=sm_52", (), None, "h100"),
        ("k.cu", "-gencode arch=compute_89,code=sm_89", (), None, "rtx4090"),
        ("k.cu", "-arch=sm_89", ("Tesla T4",), None, "t4"),
        ("k.cu", "-arch=sm_89", ("NVIDIA GeForce GTX 1080", "gfx1100"), None, "rtx4090"),
        ("k.cu", "", ("NVIDIA H200",), None, "h200"),
        ("k.cu", "-arch=sm_89", ("Tesla T4",), "l4", "l4"),
        ("k.hip", "", ("Tesla T4",), None, "amd"),
        ("k.hip", "--offload-arch=gfx942", (), None, "gfx942"),
        ("k.hip", "--offload-arch=gfx942", ("gfx1100",), None, "gfx1100"),
    ],
)
def test_the_order_of_defaults(name, flags, gpus, configured, platform, write, run, monkeypatch):
    monkeypatch.setattr(choosing, "installed_gpus", lambda: gpus)
    monkeypatch.setenv("ARISTOTLE_PLATFORM", configured or "")
    assert json.loads(run("predict", build(write, name, flags), "--format", "json")[1])["platform"] == platform


def test_a_request_with_hip_has_the_same_default():
    assert aristotle.predict(source=HIP).platform == "amd"


@pytest.mark.parametrize(
    ("device", "name", "is_preferred"),
    [
        ("NVIDIA A100-SXM4-80GB", "a100", True),
        ("NVIDIA A100-SXM4-80GB", "a10", False),
        ("NVIDIA GeForce RTX 4090", "rtx4090", True),
        ("NVIDIA GeForce RTX 4090", "sm_89", True),
        ("NVIDIA GeForce RTX 4070 Ti", "4070", False),
        ("GRID A100-20C", "a100", True),
        ("gfx90a:sramecc+:xnack-", "mi250x", True),
    ],
)
def test_a_name_prefers_a_measured_platform_of_that_very_device(device, name, is_preferred, monkeypatch):
    place = SimpleNamespace(platform=SimpleNamespace(device=SimpleNamespace(name=device, kind="gpu")))
    own = SimpleNamespace(name=device.lower().replace(" ", "-"), place=place)
    monkeypatch.setattr(choosing, "user_platforms", lambda: ((own,), None))
    monkeypatch.setattr(choosing, "known_platforms", lambda: (own,))
    assert (choose_platform(name)[0] is own) == is_preferred


def test_the_gpus_of_a_machine(tmp_path, monkeypatch):
    files = {
        "proc/driver/nvidia/gpus/0000:01:00.0/information": "Model: \t\t Tesla T4\nIRQ:   \t\t 24\n",
        "proc/driver/nvidia/gpus/0000:02:00.0/information": "Model: \t\t NVIDIA L4\n",
        "sys/class/kfd/kfd/topology/nodes/0/properties": "gfx_target_version 0\n",
        "sys/class/kfd/kfd/topology/nodes/1/properties": "simd_count 440\ngfx_target_version 90010\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(installed, "_ROOT", tmp_path)
    monkeypatch.delenv("HIP_VISIBLE_DEVICES")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert installed.installed_gpus.__wrapped__() == ("Tesla T4", "NVIDIA L4", "gfx90a")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert installed.installed_gpus.__wrapped__() == ("NVIDIA L4", "gfx90a")


@pytest.mark.parametrize("saved", [SHEET, "\ufeff" + SHEET.replace("\n", "\r\n"), SHEET.upper().replace("_M", "-M")])
def test_a_users_sheet(saved, home, run):
    (home / "devices").mkdir(parents=True)
    (home / "devices/Laptop.TOML").write_bytes(saved.encode())
    assert 1 < aristotle.predict(**COPY, platform="laptop").naive_us / (2 * 4 * 8192**2 / 336e3) < 1.4
    assert "laptop," in run("platforms")[1]


@pytest.mark.parametrize(
    ("saved", "problem"),
    [
        (SHEET.replace("1500", "1.5"), "clock_mhz must be a number from 100"),
        (SHEET.replace("sm_86", "gfx90a"), "architecture cannot be gfx90a"),
        (SHEET.replace("l2_mb = 3", ""), "it has no l2_mb"),
        (SHEET.replace("l2_mb", "l2_kb"), "did you mean l2_mb"),
        (SHEET + "names = 3", "names must be text"),
        ("[", "it is not TOML"),
    ],
)
def test_a_bad_sheet_is_named_with_its_fault(saved, problem, home):
    (home / "devices").mkdir(parents=True)
    (home / "devices/mine.toml").write_text(saved)
    with pytest.raises(InputError, match=f"mine.toml.*{problem}"):
        choose_platform("mine")


@pytest.mark.parametrize("command", ["train", "evaluate", "export"])
def test_commands_that_need_measurements_say_so(command, run, tmp_path):
    status, _, said = run(command, *[tmp_path / "out"] * (command == "export"), "--platform", "a100")
    assert (status, "a100 has no measurements" in said) == (2, True)


def test_a_sheets_device_may_be_copied_with_no_break_spaces(home):
    (folder := user_sheets_folder()).mkdir(parents=True)
    (folder / "mine.toml").write_text(SHEET + 'device = "RTX\u00a03060 Laptop"', encoding="utf-8")
    assert sheet_named("RTX 3060 Laptop").name == "mine"
