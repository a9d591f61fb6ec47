from itertools import islice
from math import prod
from random import Random

from aristotle.costmodel.counts.activity import activity
from aristotle.device.collect.schedule import jobs
from aristotle.device.collect.spread import spread, thin
from aristotle.device.collect.tuning import FILL_RECIPES, best_recipe
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.scale import Scale, fits
from aristotle.ir.description import read_description
from aristotle.transform.plan.recipe import Recipe

SMALL = Scale(2**24, 2**25, 2**20, 2**24, GroupLimits(256), False)
LARGE = Scale(2**32, 2**38, 2**26, 2**29, GroupLimits(1024), True)


def kernels(scale, seed, count):
    return [read_description(description).kernel for description in islice(spread(scale, seed), count)]


def test_the_spread_is_seeded():
    assert kernels(LARGE, 0, 10) == kernels(LARGE, 0, 10) != kernels(LARGE, 1, 10)


def test_the_spread_fits_the_device():
    for kernel in kernels(SMALL, 0, 60):
        assert fits(kernel, SMALL, 2 * SMALL.work)
        assert all(array.element.scalar != "double" for array in kernel.arrays)


def test_the_spread_covers_what_applications_do():
    drawn = kernels(LARGE, 0, 200)
    accesses = [access for kernel in drawn for access in kernel.accesses]
    assert {sum(side > 1 for side in kernel.grid) for kernel in drawn} == {1, 2, 3}
    assert {32, 1024} <= {kernel.group_items for kernel in drawn}
    assert {access.array.element.bytes for access in accesses} == {1, 2, 4, 8, 16}
    assert any(access.mode == "update" and access.loops for access in accesses)
    assert any("random" in access.index.text for access in accesses)
    assert any(kernel.runtime_args for kernel in drawn) and any(kernel.ops.special for kernel in drawn)


def test_thin_launches_have_few_groups_and_often_few_active_work_items():
    drawn = [read_description(own).kernel for seed in range(80) if (own := thin(LARGE, Random(seed)))]
    assert len(drawn) > 20 and all(fits(kernel, LARGE, 2 * LARGE.work) for kernel in drawn)
    assert min(groups := [prod(kernel.groups) for kernel in drawn]) == 1 and max(groups) < 600
    for some in (drawn, kernels(LARGE, 0, 200)):
        assert any(activity(kernel).items_per_active > 100 for kernel in some)


def test_the_catalogue_at_the_papers_largest_size_comes_first():
    first = [job.description for job in islice(jobs(LARGE, Recipe(), 0), 72)]
    assert len({d["maps"][0] for d in first if d["grid"] == [4096, 4096] and isinstance(d["maps"][0], str)}) == 33


def test_a_recipe_must_win_clearly_to_replace_the_first():
    def winner(last):
        return best_recipe(FILL_RECIPES, {"kernel": {**dict.fromkeys(FILL_RECIPES, 1.0), FILL_RECIPES[-1]: last}})

    assert (winner(1.005), winner(1.1)) == (FILL_RECIPES[0], FILL_RECIPES[-1])
