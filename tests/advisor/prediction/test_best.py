import pytest
from aristotle.advisor.tuning.search import search

from aristotle.advisor.prediction.platforms import choose_platform
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels

PRODUCT = "float s = 0; for (int k = 0; k < n; k++) s += a[y * n + k] * b[k * n + x]; c[y * n + x] = s;"
COPY = "c[y * n + x] = a[y * n + x];"


def ranked(body, is_free=False, n=2048, platform="h100"):
    text = f"""__global__ void f(const float *a, const float *b, const int *at, float *c, int n) {{
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x >= n || y >= n) return;
        {body}
    }}"""
    settings = Settings(launch=Launch((n, n), (16, 16), {"n": n}), language="cuda")
    return search(chosen_kernels(sent_source(text, settings))[0], choose_platform(platform)[0], is_free)


def test_a_product_is_fastest_staged_and_with_many_outputs():
    ranking = ranked(PRODUCT, is_free=True)
    best = ranking.candidates[0]
    assert best.tuning.stage == ("a", "b")
    assert best.tuning.output_count >= 16
    assert best.doubt is None
    assert 1 < best.interval[0] < best.speedup < best.interval[1]
    assert best.speedup == pytest.approx(ranking.given_us / best.us)
    times = [candidate.us for candidate in ranking.candidates]
    assert times == sorted(times)


def test_drop_ins_keep_the_size_of_the_group_and_fit_its_registers():
    for candidate in ranked(PRODUCT).candidates:
        assert not candidate.tuning.is_free
        assert candidate.tuning.items == 256
        assert candidate.tuning.output_count < 64
        assert candidate.registers <= 64
        assert candidate.local_bytes <= 49152


def test_a_free_launch_is_never_worse():
    assert ranked(PRODUCT, True, n=1000).candidates[0].us <= ranked(PRODUCT, n=1000).candidates[0].us


def test_swaps_ids_that_run_down_columns():
    best = ranked("c[x * n + y] = a[x * n + y];", n=4096).candidates[0]
    assert best.tuning.is_swapped
    assert not best.tuning.stage


def test_rows_that_are_not_aligned_are_never_read_wide():
    assert any(candidate.tuning.is_wide for candidate in ranked(COPY).candidates)
    assert not any(candidate.tuning.is_wide for candidate in ranked(COPY, n=2047).candidates)


@pytest.mark.parametrize(
    ("body", "platform", "words"),
    [
        (COPY, "xeon-pocl", "NVIDIA"),
        ("c[y * n + x] = a[at[y * n + x]];", "h100", "depends on data"),
        (f"if (x <= y) {{ {PRODUCT} }}", "h100", "idle"),
    ],
)
def test_says_why_it_cannot_be_trusted(body, platform, words):
    assert words in ranked(body, platform=platform).candidates[0].doubt
