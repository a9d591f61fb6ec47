"""A collected GPU of another maker is counted by its own waves, cache lines and banks."""

import json

import numpy as np
import pytest

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.reasons import scatter
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS, Widths
from aristotle.costmodel.gathering.analysis import UNIFORM
from aristotle.costmodel.gathering.stored import GatheringPair, figures_of, pairs_from
from aristotle.costmodel.model.features import count_as_written, staging_inputs
from aristotle.costmodel.model.storage import OutdatedModelError, load_model
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.costmodel.variants.columns import columns_of
from aristotle.costmodel.variants.counting import count_variants
from aristotle.costmodel.variants.outline import outline_of
from aristotle.ir.banks import wavefronts
from aristotle.ir.description import read_description
from aristotle.transform.plan.plan import Planner
from tests.advisor.gathering.support import survey

MI200, INTEL = Widths(64, 64, 64), Widths(16, 64, 64, 16)


def platform_named(name):
    h100 = choose_platform("h100")[0].platform
    return h100._replace(device=h100.device._replace(name=name, runtime="OpenCL 2.1", processor=""))


def reading(index, group=256):
    return read_description({"grid": [1 << 20], "group": [group], "maps": [{"name": "a", "index": index}]}).kernel


@pytest.mark.parametrize(
    ("name", "widths"),
    [
        ("gfx90a:sramecc+:xnack-", MI200),
        ("gfx906", MI200),
        ("gfx942", Widths(64, 128, 128)),
        ("gfx1201", Widths(32, 128, 128)),
        ("Intel(R) Arc(TM) A770 Graphics", INTEL),
        ("Intel(R) Data Center GPU Max 1550", INTEL),
        ("NVIDIA RTX A4000", NVIDIA_WIDTHS),
        ("Some Other GPU", NVIDIA_WIDTHS),
    ],
)
def test_a_drivers_name_gives_the_widths(name, widths):
    assert widths_of(platform_named(name).device) == widths


@pytest.mark.parametrize(
    ("widths", "index", "request_"),
    [
        (MI200, "x", (64, 4, 4, 1)),
        (MI200, "8*x", (64, 32, 32, 8)),
        (MI200, "x/64", (1, 1, 1, 1)),
        (INTEL, "x", (16, 1, 1, 1)),
        (NVIDIA_WIDTHS, "8*x", (32, 32, 8, 8)),
    ],
)
def test_a_request_has_its_elements_sectors_lines_and_wavefronts(widths, index, request_):
    (stream,) = Streams(reading(index), widths).of_array("a")
    assert stream.request[:4] == request_
    assert stream.is_scattered == (index == "8*x") and f"of {widths.sector_bytes} bytes" in scatter(stream)


def cost(name, kernel, device):
    platform = platform_named(device)
    place = [each[1] for each in staging_inputs(platform).costs].index(name)
    return count_as_written(Streams(kernel), Streams(kernel), platform).costs[0, 0, place]


@pytest.mark.parametrize(
    ("name", "index", "group", "ratio"),
    [
        ("global_wavefronts", "x", 256, 1),
        ("global_wavefronts", "x", 32, 2),  # half of each wave is idle
        ("fetched_sectors", "x", 256, 1),
        ("fetched_sectors", "16*x", 256, 2),  # each element brings 64 bytes along
    ],
)
def test_at_equal_rates_only_the_widths_change_a_cost(name, index, group, ratio):
    theirs, ours = (cost(name, reading(index, group), device) for device in ("gfx90a", "NVIDIA H100"))
    assert theirs / ours == pytest.approx(ratio, rel=0.02)


@pytest.mark.parametrize(("stride", "passes"), [(1, (1, 1)), (8, (8, 8)), (16, (16, 16)), (32, (32, 16)), (33, (1, 1))])
def test_a_conflict_is_counted_by_the_number_of_banks(stride, passes):
    indices = stride * np.arange(32)[None]
    assert tuple(wavefronts(indices, 4, banks=banks)[0] for banks in (32, 16)) == passes


def test_a_tiles_accesses_are_counted_by_the_devices_banks():
    kernel = read_description({"grid": [2048, 2048], "group": [32, 32], "maps": [{"name": "a", "index": "x*2048 + y"}]})
    platform = platform_named("h100")
    unpadded = Planner(kernel.kernel, platform.recipe._replace(pitch="tight"), 48 * 1024).plan(("a",))
    passes = [Streams(kernel.kernel, each).layout(unpadded.tiles[0]).uses[0].wavefronts for each in (MI200, INTEL)]
    assert passes == [32, 16]


@pytest.mark.parametrize(("widths", "sectors"), [(NVIDIA_WIDTHS, 4), (MI200, 4), (INTEL, 1)])
def test_a_tunings_requests_are_those_of_the_devices_wave(widths, sectors):
    kernel = reading("x")
    counts = count_variants(outline_of(kernel), columns_of(kernel, [], widths), "opencl")
    assert counts.load_sectors.tolist() == [sectors]


@pytest.mark.parametrize(("widths", "packets"), [(NVIDIA_WIDTHS, 32), (MI200, 16), (INTEL, 16)])
def test_a_gathering_is_counted_and_stored_by_the_devices_sizes(widths, packets):
    found = survey("atomic_inc(&h[get_local_id(0)]);").by(widths)
    work = found.work(found.windows, UNIFORM)
    assert work.gathered[0].direct.packets == packets
    (stored,) = pairs_from([json.loads(json.dumps(figures_of(GatheringPair("family", work, 2.0, 1.0))))])
    assert stored.work.widths == widths


def test_a_model_that_was_counted_by_other_widths_is_rebuilt():
    with pytest.raises(OutdatedModelError):
        load_model(staging_inputs(platform_named("gfx90a")), choose_platform("h100")[0].place.model)
