"""The kernels of tuned_staging.py in loopy, staged by `add_prefetch`, with the same signatures and groups.

`add_prefetch` needs affine subscripts. Where a border is clamped or guarded, the load is a substitution rule, and
goes to `precompute`, which is what `add_prefetch` itself calls. crc32 is absent: both refuse an index that depends
on data.
"""

from collections.abc import Callable
from itertools import pairwise, product

import loopy as lp
import numpy as np

Group = tuple[int, ...]

_LOCAL = {"temporary_address_space": lp.AddressSpace.LOCAL, "default_tag": None}
_OUTER = "x_outer,y_outer,z_outer"
_TAPS = lp.ConstantArg("taps", np.float32, shape=(17,))


def _array(name: str, shape: str, dtype: type = np.float32, is_output: bool = False) -> lp.ArrayArg:
    return lp.GlobalArg(name, dtype, shape=shape, is_input=not is_output, is_output=is_output)


def _kernel(name, domains, body, arrays, sizes, group):
    """The inames x, y and z are the work-items."""
    arguments = [*arrays, *(lp.ValueArg(size, np.int32) for size in sizes.split())]
    assumptions = " and ".join(f"{size} >= 1" for size in sizes.split())
    kernel = lp.make_kernel(domains, body, arguments, name=name, assumptions=assumptions, lang_version=(2018, 2),
                            target=lp.OpenCLTarget())  # fmt: skip
    for axis, (iname, side) in enumerate(zip("xyz", group, strict=False)):
        kernel = lp.split_iname(kernel, iname, side, outer_tag=f"g.{axis}", inner_tag=f"l.{axis}")
    return kernel


def _spread(kernel, inames: list[str], group: Group):
    """The fill's loops, slowest first, go over the group's axes. What is left of each is unrolled."""
    for axis, (iname, side) in enumerate(zip(reversed(inames), group, strict=False)):
        kernel = lp.split_iname(kernel, iname, side, inner_tag=f"l.{axis}", outer_tag="unr")
    return kernel


def _fetch(kernel, array, sweep, dims, group, within="", pad=0, is_rule=False):
    """Stages an array, or the rule of that name. `within` is the loop over chunks, if there is one."""
    inames, tile = [f"{array}_{number}" for number in range(dims)], f"{array}_tile"
    outer = ",".join(_OUTER.split(",")[: len(group)] + [within] * bool(within))
    if is_rule:
        kernel = lp.precompute(
            kernel, array, sweep, precompute_inames=inames, precompute_outer_inames=outer, temporary_name=tile,
            fetch_bounding_box=True, **_LOCAL,
        )  # fmt: skip
    else:
        kernel = lp.add_prefetch(
            kernel, array, sweep, dim_arg_names=inames, fetch_outer_inames=outer, temporary_name=tile,
            fetch_bounding_box=True, **_LOCAL,
        )  # fmt: skip
    if dims > len(group):
        # One run of work-items goes along the tile in address order.
        kernel = lp.join_inames(kernel, inames, f"{array}_flat")
        inames = [f"{array}_flat"]
    return _padded(_spread(kernel, inames, group), tile, pad)


def _padded(kernel, tile: str, pad: int):
    entry = kernel.default_entrypoint
    old = entry.temporary_variables[tile]
    new = old.copy(shape=(*old.shape[:-1], old.shape[-1] + pad), dim_tags=None, order="C", alignment=16)
    return kernel.with_kernel(entry.copy(temporary_variables={**entry.temporary_variables, tile: new}))


def _unrolled(kernel, *inames: str):
    for first, second in pairwise(inames):
        kernel = lp.prioritize_loops(kernel, (first, second))
    return lp.tag_inames(kernel, dict.fromkeys(inames, "unr"))


def _chunked(kernel, iname: str, chunk: int):
    """The last chunk gets a copy of the loop, which keeps the tests for a remainder out of the others."""
    kernel = lp.split_iname(kernel, iname, chunk, slabs=(0, 1))
    return lp.prioritize_loops(kernel, f"{iname}_outer,{iname}_inner")


def box_blur(group, pad):
    body = """
    pixel(r, c) := src[clamp(r, 0, height - 1), clamp(c, 0, width - 1)]
    dst[y, x] = sum([dy, dx], pixel(y + dy, x + dx)) / 25.0f
    """
    arrays = [_array("src", "height, width"), _array("dst", "height, width", is_output=True)]
    domain = "{[x, y, dy, dx]: 0 <= x < width and 0 <= y < height and -2 <= dy, dx <= 2}"
    kernel = _kernel("box_blur", domain, body, arrays, "width height", group)
    kernel = _fetch(kernel, "pixel", "x_inner,y_inner,dy,dx", 2, group, pad=pad, is_rule=True)
    return _unrolled(kernel, "dy", "dx")


def gaussian_columns(group, pad):
    body = """
    pixel(r, c) := src[r, c] if r >= 0 and r < height else 0.0f
    dst[y, x] = sum(k, taps[k + 8] * pixel(y + k, x))
    """
    arrays = [_array("src", "height, width"), _array("dst", "height, width", is_output=True), _TAPS]
    domain = "{[x, y, k]: 0 <= x < width and 0 <= y < height and -8 <= k <= 8}"
    kernel = _kernel("gaussian_columns", domain, body, arrays, "width height", group)
    return _unrolled(_fetch(kernel, "pixel", "x_inner,y_inner,k", 2, group, pad=pad, is_rule=True), "k")


def pyramid_down(group, pad):
    body = """
    weight(n) := 0.125f if n == 0 or n == 3 else 0.375f
    pixel(r, c) := large[clamp(r, 0, 2 * height - 1), clamp(c, 0, 2 * width - 1)]
    small[y, x] = sum([j, i], weight(j) * weight(i) * pixel(2 * y + j - 1, 2 * x + i - 1))
    """
    arrays = [_array("large", "2 * height, 2 * width"), _array("small", "height, width", is_output=True)]
    domain = "{[x, y, j, i]: 0 <= x < width and 0 <= y < height and 0 <= j, i < 4}"
    kernel = _kernel("pyramid_down", domain, body, arrays, "width height", group)
    return _unrolled(_fetch(kernel, "pixel", "x_inner,y_inner,j,i", 2, group, pad=pad, is_rule=True), "j", "i")


def template_match(group, pad, both):
    body = """
    <int32> ssd = 0 {id=start, inames=x:y}
    for v, u
        <int32> difference = image[y + v, x + u] {id=load}
        <int32> wanted = patch[v, u] {id=want, inames=x:y:v:u}
        ssd = ssd + (difference - wanted) * (difference - wanted) {id=add, dep=start:load:want}
    end
    score[y, x] = ssd {dep=add}
    """
    arrays = [_array("image", "height, width", np.uint8), _array("patch", "16, 16", np.uint8)]
    arrays.append(_array("score", "height, width", np.int32, is_output=True))
    domain = "{[x, y, v, u]: 0 <= x <= width - 16 and 0 <= y <= height - 16 and 0 <= v, u < 16}"
    kernel = _kernel("template_match", domain, f"for x, y\n{body}\nend", arrays, "width height", group)
    kernel = _fetch(kernel, "image", "x_inner,y_inner,v,u", 2, group, pad=pad)
    return _unrolled(_fetch(kernel, "patch", "v,u", 2, group) if both else kernel, "v", "u")


def poisson3d(group, pad):
    # With a domain that starts at 1, loopy makes the tile as large as the array.
    body = """
    cell(k, j, i) := phi[clamp(k, 0, nz - 1), clamp(j, 0, ny - 1), clamp(i, 0, nx - 1)]
    if x >= 1 and y >= 1 and z >= 1 and x < nx - 1 and y < ny - 1 and z < nz - 1
        <> across = cell(z, y, x - 1) + cell(z, y, x + 1) + cell(z, y - 1, x) + cell(z, y + 1, x)
        out[z, y, x] = (across + cell(z - 1, y, x) + cell(z + 1, y, x) - rhs[z, y, x]) / 6.0f
    end
    """
    arrays = [_array(name, "nz, ny, nx", is_output=name == "out") for name in ("phi", "rhs", "out")]
    domain = "{[x, y, z]: 0 <= x < nx and 0 <= y < ny and 0 <= z < nz}"
    kernel = _kernel("poisson3d", domain, body, arrays, "nx ny nz", group)
    return _fetch(kernel, "cell", "x_inner,y_inner,z_inner", 3, group, pad=pad, is_rule=True)


def transpose(group, pad):
    arrays = [_array("source", "height, width"), _array("out", "width, height", is_output=True)]
    domain = "{[x, y]: 0 <= x < height and 0 <= y < width}"
    kernel = _kernel("transpose", domain, "out[y, x] = source[x, y]", arrays, "width height", group)
    return _fetch(kernel, "source", "x_inner,y_inner", 2, group, pad=pad)


def deinterleave(group, pad):
    arrays = [_array("frames", "count, 8"), _array("planes", "8, count", is_output=True)]
    domain = "{[x, channel]: 0 <= x < count and 0 <= channel < 8}"
    kernel = _kernel("deinterleave", domain, "planes[channel, x] = frames[x, channel]", arrays, "count", group)
    return _unrolled(_fetch(kernel, "frames", "x_inner,channel", 2, group, pad=pad), "channel")


def gemv(group, chunk, pad, both):
    arrays = [_array("A", "rows, cols"), _array("vector", "cols"), _array("result", "rows", is_output=True)]
    domain = "{[x, c]: 0 <= x < rows and 0 <= c < cols}"
    kernel = _kernel("gemv", domain, "result[x] = sum(c, A[x, c] * vector[c])", arrays, "rows cols", group)
    kernel = _fetch(_chunked(kernel, "c", chunk), "A", "x_inner,c_inner", 2, group, "c_outer", pad)
    return _unrolled(_fetch(kernel, "vector", "c_inner", 1, group, "c_outer") if both else kernel, "c_inner")


def covariance(group, chunk):
    body = """
    of_i(day, asset) := returns[day, asset]
    of_j(day, before) := returns[day, before + 1]
    <> mi = mean[y] {inames=x:y}
    <> mj = mean[x] {inames=x:y}
    <float32> divisor = days - 1 {inames=x:y}
    cov[y, x] = sum(t, (of_i(t, y) - mi) * (of_j(t, x - 1) - mj)) / divisor
    """
    arrays = [_array("returns", "days, assets"), _array("mean", "assets")]
    arrays.append(_array("cov", "assets, assets", is_output=True))
    domain = "{[x, y, t]: 0 <= x, y < assets and 0 <= t < days}"
    kernel = _chunked(_kernel("covariance", domain, body, arrays, "assets days", group), "t", chunk)
    # One array needs two tiles, and add_prefetch would put one box around both. Equal rules would be merged.
    for rule, iname in (("of_i", "y_inner"), ("of_j", "x_inner")):
        kernel = _fetch(kernel, rule, f"t_inner,{iname}", 2, group, "t_outer", is_rule=True)
    return _unrolled(kernel, "t_inner")


def nbody(group, chunk):
    body = """
    other(i, part) := bodies[i, part]
    for x
        <> px = bodies[x, 0]
        <> py = bodies[x, 1]
        <> pz = bodies[x, 2]
        <float32> ax = 0 {id=x0}
        <float32> ay = 0 {id=y0}
        <float32> az = 0 {id=z0}
        for j
            <> dx = other(j, 0) - px
            <> dy = other(j, 1) - py
            <> dz = other(j, 2) - pz
            <> inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f)
            <> pull = other(j, 3) * inverse * inverse * inverse
            ax = ax + pull * dx {id=x1, dep=x0}
            ay = ay + pull * dy {id=y1, dep=y0}
            az = az + pull * dz {id=z1, dep=z0}
        end
        acceleration[x, 0] = ax {dep=x1}
        acceleration[x, 1] = ay {dep=y1}
        acceleration[x, 2] = az {dep=z1}
        acceleration[x, 3] = 0
    end
    """
    arrays = [_array("bodies", "n, 4"), _array("acceleration", "n, 4", is_output=True)]
    kernel = _chunked(_kernel("nbody", "{[x, j]: 0 <= x, j < n}", body, arrays, "n", group), "j", chunk)
    return _fetch(kernel, "other", "j_inner", 2, group, "j_outer", is_rule=True)


def gaussian_rows(group, pad):
    body = """
    pixel(r, c) := src[r, clamp(c, 0, width - 1)]
    dst[y, x] = sum(k, taps[k + 8] * pixel(y, x + k))
    """
    arrays = [_array("src", "height, width"), _array("dst", "height, width", is_output=True), _TAPS]
    domain = "{[x, y, k]: 0 <= x < width and 0 <= y < height and -8 <= k <= 8}"
    kernel = _kernel("gaussian_rows", domain, body, arrays, "width height", group)
    return _unrolled(_fetch(kernel, "pixel", "x_inner,y_inner,k", 2, group, pad=pad, is_rule=True), "k")


# loopy gets a search too.
_TUNING: dict[Callable, dict[str, tuple[int, ...]]] = {
    box_blur: {"pad": (0, 1, 28)},
    gaussian_columns: {"pad": (0, 1)},
    pyramid_down: {"pad": (0, 1, 6)},
    template_match: {"pad": (0, 1), "both": (0, 1)},
    poisson3d: {"pad": (0, 2, 14)},
    transpose: {"pad": (0, 1, 2)},
    deinterleave: {"pad": (0, 1, 4)},
    gemv: {"chunk": (16, 32), "pad": (1, 4), "both": (0, 1)},
    covariance: {"chunk": (16, 32, 64)},
    nbody: {"chunk": (256, 1024)},
    gaussian_rows: {"pad": (0, 1, 16)},
}


def generated(name: str, group: Group) -> dict[str, str]:
    """OpenCL source, by the settings that gave it."""
    make = next((make for make in _TUNING if make.__name__ == name), None)
    if make is None:
        return {}
    settings = [dict(zip(_TUNING[make], values, strict=True)) for values in product(*_TUNING[make].values())]
    return {
        ",".join(f"{key}={value}" for key, value in own.items()): lp.generate_code_v2(make(group, **own)).device_code()
        for own in settings
    }
