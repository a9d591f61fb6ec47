import pytest

import aristotle
from aristotle.advisor.prediction.advice import is_sure
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.search import search
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels

PRODUCT = "float s = 0; for (int k = 0; k < n; k++) s += a[y * n + k] * b[k * n + x]; c[y * n + x] = s;"
IN_MEMORY = "for (int k = 0; k < n; k++) c[y * n + x] += a[y * n + k] * b[k * n + x];"
COPY = "c[y * n + x] = a[y * n + x];"
SWAPPED = "c[x * n + y] = a[x * n + y];"
BLUR = """float s = 0;
    for (int j = -2; j <= 2; j++) for (int i = -2; i <= 2; i++)
        s += a[min(max(y + j, 0), n - 1) * n + min(max(x + i, 0), n - 1)];
    c[y * n + x] = s;"""


def source(body, check="if (x >= n || y >= n) return;"):
    return f"""__global__ void f(const float *a, const float *b, const int *at, float *c, int n) {{
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        {check}
        {body}
    }}"""


def launch(n=2048, platform="h100"):
    return {"grid": (n, n), "group": (16, 16), "args": {"n": n}, "platform": platform}


def best(body, **changes):
    return aristotle.predict(source=source(body), **launch(**changes)).best


def modelled(body, n=2048, platform_model=None):
    settings = Settings(launch=Launch((n, n), (16, 16), {"n": n}))
    (analysis,) = chosen_kernels(sent_source(source(body), settings))
    return list(search(analysis, platform_model or choose_platform("h100")[0]).modelled)


def names(variant):
    return [step["step"] for step in variant.steps]


def test_local_memory_pays_in_a_product():
    found = best(PRODUCT)
    assert found.verdict == "gain" and is_sure(found)
    assert found.speedup == pytest.approx(found.without_local.us / found.with_local.us, rel=1e-3)
    assert {"outputs", "stage"} <= set(names(found.drop_in)) and "stage" not in names(found.without_local)
    assert (found.drop_in.grid, found.drop_in.group) == ((2048, 2048), (16, 16))
    assert found.with_local.grid < (2048, 2048) and found.with_local.speedup >= found.drop_in.speedup > 3


def test_a_blur_gains_from_staging_alone_but_not_best_against_best():
    prediction = aristotle.predict(source=source(BLUR), **launch(8192))
    found = prediction.best
    assert prediction.verdict == "gain" != found.verdict
    assert found.drop_in.speedup > prediction.speedup and "stage" not in names(found.drop_in)
    assert found.drop_in.us * found.drop_in.speedup == pytest.approx(prediction.naive_us, rel=2e-3)
    assert found.advice.startswith("Skip shared memory. Computing ")


def test_swaps_ids_that_run_down_columns():
    assert "swap" in names(best(SWAPPED, n=4096).drop_in)


@pytest.mark.parametrize("body", [PRODUCT, IN_MEMORY, BLUR, SWAPPED, COPY])
def test_what_is_advised_is_what_tune_writes(body):
    drop_in, tuned = best(body).drop_in, aristotle.tune(source(body), **launch())
    assert (list(drop_in.steps), drop_in.speedup) == (tuned["steps"], tuned["speedup"])
    assert (tuned["source"] == source(body)) == (not drop_in.steps)
    assert not drop_in.steps or drop_in.interval[0] > 0.95


def test_a_kernel_without_bounds_checks_keeps_its_launch():
    found = aristotle.predict(source=source(PRODUCT, check=""), **launch()).best
    assert found.with_local.grid == found.without_local.grid == (2048, 2048)


def test_drop_ins_keep_the_size_of_the_group_and_fit_its_registers():
    drop_ins = [each.tuning for each in modelled(PRODUCT) if not each.tuning.is_free]
    assert {tuning.items for tuning in drop_ins} == {256}
    assert 16 <= max(tuning.output_count for tuning in drop_ins) < 64


def test_outputs_that_are_summed_in_memory_are_jammed_in_registers():
    tunings = [each.tuning for each in modelled(IN_MEMORY)]
    assert tunings[0].output_count > 1 and all(tuning.is_held for tuning in tunings)


def test_rows_that_are_not_aligned_are_never_read_wide():
    assert any(each.tuning.is_wide for each in modelled(COPY))
    assert not any(each.tuning.is_wide for each in modelled(COPY, n=2047))


def test_a_platform_with_no_measured_variants_has_a_wider_interval():
    class Unmeasured(PlatformModel):
        has_measured_variants = False

    measured = choose_platform("h200")[0]
    narrow, wide = (
        modelled(PRODUCT, platform_model=each)[0].interval for each in (measured, Unmeasured(measured.place))
    )
    assert wide[1] / wide[0] > 1.3 * narrow[1] / narrow[0]


@pytest.mark.parametrize(
    ("body", "platform", "words"),
    [
        (COPY, "xeon-pocl", "no tuned variants were measured on xeon-pocl"),
        ("c[y * n + x] = a[at[y * n + x]];", "h100", "cannot be analysed"),
        (f"if (x <= y) {{ {PRODUCT} }}", "h100", "idle"),
        ("c[y * n + x] = __shfl_down_sync(~0u, a[y * n + x], 1);", "h100", "may communicate"),
        ("c[y * n + x] -= a[x]; c[y * n + x] /= b[x];", "h100", "stores to one element twice"),
        ("c[y * n + x] = a[threadIdx.x];", "h100", "depend on the block"),
        ("c[y * n + x] = ;", "h100", "cannot be tuned"),
    ],
)
def test_says_why_it_cannot_tell(body, platform, words):
    found = best(body, platform=platform)
    assert (found.verdict, found.speedup, found.drop_in) == ("unknown", None, None)
    assert words in found.reason


def test_maps_have_it_on_request():
    product = ["MAP-205", "MAP-302"]
    assert aristotle.predict(product, platform="h100").best is None
    assert aristotle.predict(product, platform="h100", best=True).best.verdict == "gain"
    with pytest.raises(aristotle.InputError, match="best: must be true or false"):
        aristotle.predict(product, best="yes")
