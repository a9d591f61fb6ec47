"""Families whose control flow or indices are not those of a plain loop nest."""

from aristotle.device.variants.kernels.writing import GeneratedKernel, KernelWriter, counted, loop


def _plane(k: KernelWriter, loads: int, most_side: int = 8192) -> None:
    side = min(most_side, k.items(loads) ** 0.5)
    k.size("w", k.extent(side / 2, side))
    k.size("h", k.extent(side / 2, side))


def _sum(k: KernelWriter, body: str, place: str) -> str:
    return f"{k.real} sum = 0;\n{body}\n{k.worked('sum')}out[{place}] = sum;"


def triangular_product(k: KernelWriter) -> GeneratedKernel:
    """Only the work-items on one side of the diagonal work."""
    depth = k.size("d", k.pick(8, 16, 32, 48, 64, 128, 256, 512), k.chance(0.3))
    side = min(8192, k.items(2 * depth) ** 0.5)
    k.size("n", k.extent(side / 2, side))
    k.array("a")
    k.array("b")
    k.array("out", is_written=True)
    product = (
        f"sum += {k.pick('a[y * d + e]', 'a[y * d + e]', 'a[e * n + y]')} * {k.pick('b[x * d + e]', 'b[e * n + x]')};"
    )
    body, test = _sum(k, counted("e", "d", product), "y * n + x"), k.pick("x > y", "x >= y", "x < y", "x + y >= n")
    return k.finish(("n", "n"), f"if ({test}) return;\n{body}")


def triangular_loop(k: KernelWriter) -> GeneratedKernel:
    side = min(4096, (500 * k.items(500)) ** (1 / 3))
    k.size("n", k.extent(side / 2, side))
    k.array("a")
    k.array("b")
    k.array("out", is_written=True)
    start, stop = k.pick(("0", "y + 1"), ("0", "x + 1"), ("y", "n"), ("x", "n"))
    product = f"sum += a[y * n + e] * {k.pick('b[e * n + x]', 'b[e * n + x]', 'b[x * n + e]')};"
    return k.finish(("n", "n"), _sum(k, counted("e", stop, product, start), "y * n + x"))


def signal_with_a_seam(k: KernelWriter) -> GeneratedKernel:
    """A window that continues in a second array, before the first or after it."""
    taps = k.size("taps", k.pick(8, 12, 16, 24, 32, 48, 96, 128, 200), k.chance(0.3))
    items = k.items(2 * taps)
    k.size("n", k.extent(items / 2, items))
    k.array("in")
    k.array("rest")
    k.array("out", is_written=True)
    counter = k.may_be_unsigned()
    weight = " * f[t]" if k.chance(0.8) else ""
    if weight:
        k.weights("f", taps)
    test, inside, outside = k.pick(
        ("x >= t", "in[x - t]", "rest[taps + x - t]"), ("x + t < n", "in[x + t]", "rest[x + t - n]")
    )
    body = k.pick(
        f"if ({test}) sum += {inside}{weight};\nelse sum += {outside}{weight};",
        f"sum += ({test} ? {inside} : {outside}){weight};",
        f"if ({test}) sum += {inside}{weight};",
    )
    return k.finish(("n",), _sum(k, loop(f"{counter} t = 0; t < taps; t++", body), "x"))


def chosen_array(k: KernelWriter) -> GeneratedKernel:
    """A work-item's place decides which of two arrays it reads."""
    taps = k.size("taps", k.pick(4, 8, 16, 32, 64), k.chance(0.5))
    _plane(k, taps)
    k.array("a")
    k.array("b")
    k.array("out", is_written=True)
    test = k.pick("y % 2 == 0", "x % 2 == 0", "2 * x < w", "x < y", "t % 2 == 0")
    place = k.pick("y * (w + taps) + x + t", "(y + t) * w + x", "y * taps + t")
    body = f"if ({test}) sum += a[{place}];\nelse sum -= b[{place}];"
    return k.finish(("w", "h"), _sum(k, counted("t", "taps", body), "y * w + x"))


def bordered_window(k: KernelWriter) -> GeneratedKernel:
    """With a border that is mirrored, or whose taps are left out."""
    across, down = k.pick((1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (3, 1), (4, 0), (8, 0), (0, 4), (0, 8))
    is_fixed = k.chance(0.6)
    k.size("Rx", across, is_fixed)
    k.size("Ry", down, is_fixed)
    _plane(k, (2 * across + 1) * (2 * down + 1))
    k.array("in", k.weighted({"": 4, "uchar": 1}))
    k.array("out", is_written=True)
    take = k.pick("sum += in[py * w + px];", f"sum = {k.call('fmax', 'sum', f'({k.real})in[py * w + px]')};")
    body = "int px = x + i, py = y + j;\n" + k.pick(
        f"if (px < 0 || px >= w || py < 0 || py >= h) continue;\n{take}",
        f"if (px >= 0 && px < w && py >= 0 && py < h) {take}",
        "if (px < 0) px = -px;\nif (px >= w) px = 2 * w - 2 - px;\n"
        f"if (py < 0) py = -py;\nif (py >= h) py = 2 * h - 2 - py;\n{take}",
    )
    rows = counted("j", "Ry + 1", counted("i", "Rx + 1", body, "-Rx"), "-Ry")
    return k.finish(("w", "h"), _sum(k, rows, "y * w + x"))


def forward_window(k: KernelWriter) -> GeneratedKernel:
    """It needs no border, so its indices can be unsigned."""
    across, down = k.pick((3, 3), (5, 5), (7, 7), (9, 1), (17, 1), (33, 1), (1, 9), (4, 4), (8, 8))
    is_fixed, counter = k.chance(0.5), k.may_be_unsigned(0.75)
    k.size("across", across, is_fixed)
    k.size("down", down, is_fixed)
    _plane(k, across * down)
    k.array("in")
    k.array("out", is_written=True)
    weight = " * f[j * across + i]" if k.chance(0.6) else ""
    if weight:
        k.weights("f", across * down)
    row = loop(f"{counter} i = 0; i < across; i++", f"sum += in[(y + j) * (w + across) + x + i]{weight};")
    return k.finish(("w", "h"), _sum(k, loop(f"{counter} j = 0; j < down; j++", row), "y * w + x"))


def split_id(k: KernelWriter) -> GeneratedKernel:
    """A flat launch whose id is divided into a row and a column."""
    depth = k.size("d", k.pick(1, 1, 3, 5, 9, 32, 128), True)
    side = min(8192, k.items(2 * depth) ** 0.5)
    k.size("n", k.size("w", k.extent(side / 2, side), k.chance(0.3)) * k.size("h", k.extent(side / 2, side)))
    k.array("a")
    k.array("b")
    k.array("out", is_written=True)
    k.may_be_unsigned()
    value = k.pick("a[(column + e) * h + row]", "a[row * (w + d) + column + e]", "a[row * d + e] * b[e * w + column]")
    body = _sum(k, counted("e", "d", f"sum += {value};"), k.pick("x", "x", "column * h + row"))
    return k.finish(("n",), f"int row = x / w, column = x % w;\n{body}")


def running_indices(k: KernelWriter) -> GeneratedKernel:
    depth = k.size("d", k.pick(32, 64, 100, 256, 512, 1024))
    _plane(k, 2 * depth, 4096)
    k.array("a")
    k.array("b")
    k.array("out", is_written=True)
    counter, (first, step) = k.may_be_unsigned(0.5), k.pick(("x", "w"), ("x", "w"), ("x * d", "1"))
    walk = counted("e", "d", f"sum += a[at_a] * b[at_b];\nat_a++;\nat_b += {step};")
    return k.finish(("w", "h"), _sum(k, f"{counter} at_a = y * d, at_b = {first};\n{walk}", "y * w + x"))


FAMILIES = (
    triangular_product, triangular_loop, signal_with_a_seam, chosen_array, bordered_window, forward_window, split_id,
    running_indices,
)  # fmt: skip
