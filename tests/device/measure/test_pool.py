from aristotle.device.measure.pool import Pool
from aristotle.device.measure.trial import PairJob
from aristotle.transform.plan.recipe import Recipe
from tests.device.measure import faulty


def test_kernels_that_hang_or_crash_are_recorded_and_the_rest_are_measured(cpu_number, cpu):
    widths = [32, faulty.HANGS, faulty.CRASHES, 192, faulty.CRASHES_COMPILER, 224, faulty.DOES_NOT_BUILD, 256]
    jobs = [PairJob({"maps": [{"index": "x"}], "grid": [width], "group": [32]}, (Recipe(),)) for width in widths]
    with Pool(cpu_number, cpu.device, hang_seconds=8, target=faulty.work) as pool:
        outcomes = list(pool.run(jobs, batch=2))
    found = [
        (job.description["grid"][0], len(pairs), [failure.kind for failure in failures])
        for job, pairs, failures in outcomes
    ]
    assert sorted(found) == [
        (32, 1, []),
        (faulty.HANGS, 0, ["hang"]),
        (faulty.CRASHES, 0, ["crash"]),
        (faulty.CRASHES_COMPILER, 0, ["crash"]),
        (faulty.DOES_NOT_BUILD, 0, ["build"]),
        (192, 1, []),
        (224, 1, []),
        (256, 1, []),
    ]
