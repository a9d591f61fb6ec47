"""`best` and `tune` for kernels with tiles of their own."""

import numpy as np
import pytest

import aristotle
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.from_source import SourceSubject
from aristotle.advisor.prediction.retiling import Retiling
from aristotle.advisor.rewriting.proving import result_of
from aristotle.advisor.rewriting.tuning import tuning
from aristotle.transform.proofs.solver import UnprovedError
from tests.advisor.gathering.support import analysis, proved, rewritten
from tests.advisor.rewriting.test_unstaging import APPLICATIONS, marked, mirror, stored, tiled, unstaged

SQUARE = {"grid": (2048, 2048), "group": (16, 16), "args": {"m": 2048, "n": 2048, "k": 2048}, "platform": "h100"}


def h100():
    return choose_platform("h100")[0]


def names(steps):
    return [step["step"] for step in steps]


def test_tune_writes_the_drop_in_of_best():
    read = tiled("multiply_checked")
    tuned, best = result_of(tuning(read, h100())), SourceSubject(read).predict(h100()).best
    assert tuned.variant == best.drop_in
    assert names(tuned.variant.steps)[0] == "unstage" and "outputs" in names(tuned.variant.steps)
    assert tuned.variant.interval[0] > 1
    launch = "multiply_checked", (144, 144), (16, 16), (None, None, None, 139, 132, 44)
    original = read.source.input.text
    assert np.array_equal(stored(tuned.text(original), *launch), stored(original, *launch))
    assert not np.array_equal(stored(marked(tuned.text(original)), *launch), stored(original, *launch))


def test_new_tiles_stand_beside_the_fallback():
    read = tiled("blur")
    retiling = Retiling(read, h100())
    text = proved(retiling.draft(next(retiling.candidates(is_free=False, has_local=True)).tuning))
    launch = "blur", (176, 176), (16, 16), (None, None, 172, 165)
    assert "in_tile" in text
    assert np.array_equal(stored(text, *launch), stored(read.source.input.text, *launch))


@pytest.mark.parametrize(
    ("right", "wrong"), [("n >= 1", "n >= -1"), ("sum += as[ty][k]", "sum -= as[ty][k]"), ("* b[", "+ b[")]
)
def test_each_part_of_the_result_is_proved(right, wrong):
    retiling = Retiling(tiled("multiply"), h100())
    with pytest.raises(UnprovedError):
        proved(retiling.draft(retiling.choices(is_free=False)[0].tuning), (right, wrong))


def test_a_fallback_keeps_the_callers_launch():
    tuned = result_of(tuning(tiled("multiply", ".cu"), h100(), is_free=True))
    assert tuned.edits and tuned.launch is None
    assert any("needs the caller's launch" in note for note in tuned.notes)


def test_tiles_that_pay_are_kept():
    read = tiled("nbody", ".cu")
    answer = SourceSubject(read).predict(h100())
    assert (answer.best.verdict, answer.best.drop_in.steps) == ("gain", ())
    assert [tile.advice for tile in answer.tiles] == ["keep"]
    assert not result_of(tuning(read, h100())).edits


def test_chunks_that_stay_in_the_loops_give_no_verdict_against_local_memory():
    assert SourceSubject(tiled("multiply")).predict(h100()).best.verdict == "unknown"


def test_the_answer_for_a_result_is_not_about_its_fallback():
    before = aristotle.predict(source=mirror(), group=(64,), platform="h100")
    after = aristotle.predict(source=unstaged(analysis(mirror(), group=(64,))), group=(64,), platform="h100")
    assert after.naive_us == pytest.approx(before.naive_us, rel=0.02)
    assert [any("its own staging" in fact for fact in each.assumed) for each in (before, after)] == [True, False]


def test_a_faster_variant_that_cannot_be_written_is_told():
    text = """__global__ void k(const float *a, const float *b, float *c, int n) {
        __shared__ float s[32][32], t[32][32];
        int x = threadIdx.x, y = threadIdx.y;
        a += blockIdx.y*32*n; b += blockIdx.x*32; c += blockIdx.y*32*n + blockIdx.x*32;
        float sum = 0;
        for (int at = 0; at < n; at += 32) {
            s[y][x] = a[y*n + at + x]; t[y][x] = b[(at + y)*n + x];
            __syncthreads();
            for (int i = 0; i < 32; i++) sum += s[y][i]*t[i][x];
            __syncthreads();
        }
        c[y*n + x] = sum;
    }"""
    tuned = aristotle.tune(source=text, grid=(4096, 4096), group=(32, 32), args={"n": 4096}, platform="h100")
    assert tuned["source"] == text and "add them up first" in " ".join(tuned["notes"])


def test_a_sum_is_left_out_with_the_reason():
    tuned = result_of(tuning(tiled("weighted_sums"), h100()))
    assert not tuned.edits
    assert "communicate through local memory" in tuned.notes[0]


def test_a_rewrite_is_weighed_and_tuned_as_its_original_is():
    text = (APPLICATIONS / "sgemm.cl").read_text()
    staged = rewritten(text, group=(16, 16))
    before, after = (aristotle.predict(source=source, **SQUARE) for source in (text, staged))
    assert (after.verdict, after.stage) == (before.verdict, before.stage)
    assert after.speedup == pytest.approx(before.speedup, rel=0.02)
    assert after.best.with_local.us == pytest.approx(before.best.with_local.us, rel=0.02)
    tuned = aristotle.tune(staged, free_launch=True, **SQUARE)
    assert names(tuned["steps"])[0] == "unstage" and tuple(tuned["grid"]) != SQUARE["grid"]
    assert tuned["speedup"] == pytest.approx(before.best.with_local.speedup / before.speedup, rel=0.03)
