from itertools import product
from math import log

from aristotle.costmodel.variants.choosing import Chooser
from aristotle.ir.tuning import Tuning

TUNINGS = [
    Tuning((width, 256 // width, 1), (x, y, 1), stage=stage)
    for width, x, y, stage in product((8, 16, 32, 64), (1, 2, 4, 8), (1, 2, 4, 8), ((), ("a",)))
]


def modelled(tuning):
    return abs(log(tuning.outputs[0] / 4)) / 5 + abs(log(tuning.outputs[1] / 2)) / 5 - 0.2 * bool(tuning.stage)


def test_it_leaves_a_kind_that_the_model_overrates():
    def true(tuning):
        return 3 + modelled(tuning) + 0.5 * bool(tuning.stage)

    chooser, seen = Chooser({tuning: modelled(tuning) for tuning in TUNINGS}), []
    for _ in range(6):
        seen.append(chooser.next())
        chooser.observe(seen[-1], true(seen[-1]))
    assert seen[0].stage and len(set(seen)) == 6
    assert min(map(true, seen)) == min(map(true, TUNINGS))


def test_it_ends_when_all_are_tried():
    chooser = Chooser({TUNINGS[0]: 0.0})
    chooser.drop(chooser.next())
    assert chooser.next() is None and Chooser({}).next() is None
