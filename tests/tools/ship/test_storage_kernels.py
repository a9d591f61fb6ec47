"""Kernels with a private array or a constant table can be rewritten, stored and learnt from as what they are."""

from dataclasses import replace
from random import Random

import pytest

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.errors import InputError
from aristotle.ir.describe import describe
from aristotle.ir.description import read_description
from aristotle.ir.identity import kernel_key
from aristotle.ir.kernel import Scratch
from aristotle.tools.ship.storage_kernels import storage_kernel
from aristotle.tools.ship.training_kernels import TrainingKernel
from aristotle.tools.ship.worker import _rewrites


def drawn(seed):
    return TrainingKernel("stored", *storage_kernel(Random(seed), 2**27)).analysis()


@pytest.mark.parametrize("seed", range(8))
def test_its_storage_is_in_its_description_and_its_key(seed):
    kernel = drawn(seed).reading.kernel
    stored = read_description(describe(kernel)).kernel
    assert (stored.scratch[1:], stored.operands) == (kernel.scratch[1:], kernel.operands)
    plain = replace(kernel, scratch=Scratch(), operands=frozenset())
    assert kernel_key(stored) == kernel_key(kernel) != kernel_key(plain)


def test_both_kinds_give_pairs_that_can_be_recorded():
    h100 = choose_platform("h100")[0]
    kernels = (analysis.reading.kernel for analysis in map(drawn, range(12)) if any(_rewrites(analysis, h100)))
    assert {bool(kernel.scratch.bytes) for kernel in kernels} == {False, True}


@pytest.mark.parametrize(
    ("scratch", "field"),
    [({}, "scratch.bytes"), ({"bytes": 64, "accesses": {"k": -1}}, "scratch.accesses.k"), (7, "scratch")],
)
def test_a_bad_scratch_is_named(scratch, field):
    with pytest.raises(InputError) as caught:
        read_description({"maps": ["MAP-205"], "scratch": scratch})
    assert caught.value.field == field
