"""A quick slice of `benchmarks.tools.random_rewrites`, whose `--show SEED` repeats one seed."""

from collections import Counter

from tests.random_kernels.checking import describe_failures

SEEDS = (*range(4), 333, 434)  # in the last two, an index would overflow in work-items that have no work


def test_rewrites_of_random_kernels_do_what_the_originals_do(checker):
    counts = Counter()
    for report in map(checker.check_seed, SEEDS):
        assert not report.failures, describe_failures(report)
        counts += report.counts
    # A rewriter that refused everything, or always fell back, would have no failures either.
    assert counts["rewrites that took the staged path"] >= 2 * len(SEEDS)
