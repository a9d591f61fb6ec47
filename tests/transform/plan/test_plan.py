import pytest

from aristotle.ir.catalogue import CATALOGUE
from aristotle.transform.plan.plan import Planner
from aristotle.transform.plan.recipe import Recipe
from aristotle.transform.plan.view import UnstageableError
from tests.support import GPU_LOCAL_BYTES, kernel_of, plan_of

BLUR = {"emap": 8, "imap": "block", "radius": 2}


def tiles(plan):
    return plan.summary()["tiles"]


@pytest.mark.parametrize(
    "window",
    [
        BLUR,
        {"index": "(y + i)*4096 + x + j", "loops": {"i": [-2, 3], "j": [-2, 3]}},
        {"index": "clamp(y + i, 0, n - 1)*n + clamp(x + j, 0, n - 1)", "loops": {"i": [-2, 3], "j": [-2, 3]}},
    ],
)
def test_a_window_gets_a_halo_and_a_pitch_that_parts_a_warps_two_rows(window):
    assert tiles(plan_of(kernel_of(window))) == [["a", [20, 20], [1, 48]]]


def test_the_tight_recipe_does_not_pad():
    assert tiles(plan_of(kernel_of(BLUR), recipe=Recipe(pitch="tight"))) == [["a", [20, 20], [1, 20]]]


def test_matrix_multiply_is_cut_into_unpadded_chunks():
    plan = plan_of(kernel_of("205", "302"))
    assert plan.summary() == {
        "chunks": {"k": 32},
        "tiles": [["a", [32, 16], [1, 32]], ["b", [16, 32], [1, 16]]],
    }


def test_a_transposed_tile_is_free_of_bank_conflicts():
    (tile,) = plan_of(kernel_of("110", group=[32, 8])).tiles
    assert tile.layout.uses[0].wavefronts == 1


def test_only_the_transposed_read_of_a_symmetric_pair_is_staged():
    (tile,) = plan_of(kernel_of({"name": "a", "index": "y*n + x"}, {"name": "a", "index": "x*n + y"})).tiles
    assert [view.access.index.text for view in tile.box.views] == ["x*n + y"]


def test_a_diagonal_gets_a_tile_that_follows_it():
    assert tiles(plan_of(kernel_of("107"))) == [["a", [16], [1]]]


def test_scattered_stores_are_candidates_and_coalesced_ones_are_not():
    def candidates(index):
        kernel = kernel_of("108", {"name": "out", "index": index, "mode": "write"})
        return Planner(kernel, Recipe(), GPU_LOCAL_BYTES).candidates()

    assert (candidates("x*n + y"), candidates("y*n + x")) == (["a", "out"], ["a"])


@pytest.mark.parametrize("group", [[16, 16], [32, 32], [64, 4], [8, 8]])
def test_every_catalogue_map_fits_a_gpu(group):
    for number in CATALOGUE:
        assert 0 < plan_of(kernel_of(number, group=group)).local_bytes <= GPU_LOCAL_BYTES


@pytest.mark.parametrize(
    ("maps", "reason"),
    [
        ([{"index": "random", "extent": 10**6}], "4,000,000 bytes"),
        ([{"index": "x*n + k", "loops": {"k": "x + 1"}}], "differs between work-items"),
        (
            [{"name": "a", "index": "x + 1"}, {"name": "a", "index": "x", "mode": "write"}],
            "both read and written",
        ),
        ([{"index": "y", "mode": "write"}], "same element"),
        ([{"name": "a", "index": f"x*4 + {field}", "mode": "write"} for field in (0, 1, 3)], "gaps"),
        ([{"index": "x*n + y", "mode": "write", "guard": "random(2)"}], "is conditional"),
    ],
)
def test_what_cannot_be_staged_is_refused_with_its_reason(maps, reason):
    with pytest.raises(UnstageableError, match=reason):
        plan_of(kernel_of(*maps), "a")
