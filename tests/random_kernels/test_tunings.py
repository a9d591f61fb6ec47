"""A quick slice of `benchmarks.tools.random_rewrites --tune`, whose `--show SEED` repeats one seed."""

from collections import Counter

from tests.random_kernels.checking import describe_failures
from tests.random_kernels.tunings import check_seed

SEEDS = (*range(5), 19, 56, 89, 404, 460)  # the later ones have odd types of id, or several bounds checks


def test_tuned_random_kernels_do_what_the_originals_do(checker):
    counts, compared = Counter(), Counter()
    for report in (check_seed(checker, seed) for seed in SEEDS):
        assert not report.failures, describe_failures(report)
        counts += report.counts
        compared += report.compared
    assert counts["rewrites that took the tuned path"] >= len(SEEDS)
    assert compared["shrunken"] >= len(SEEDS)
