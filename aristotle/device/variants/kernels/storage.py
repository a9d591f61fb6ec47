"""Families with storage that no microbenchmark has: scratch memory, constant tables, and registers that spill."""

from aristotle.device.variants.kernels.writing import GeneratedKernel, KernelWriter, counted

_LAYOUTS = ("x + t", "t * n + x", "x * len + t")
_MOST_UNROLLED_PRODUCTS = 4000  # more take the compiler too long


def _rows(k: KernelWriter, loads: int) -> int:
    """Declares `n` work-items with `len` elements each, for each of which they make about so many loads."""
    length = k.pick(16, 32, 64, 128, 256, 1024)
    turns = k.size("len", k.random.randint(length // 3, length))
    items = min(k.items(loads * turns), 2**25 / turns)
    k.size("n", k.extent(max(64, items / 16), max(64, items)))
    return length


def _scrambled(key: str, length: int) -> str:
    return f"({key}) * 2654435761u >> 12 & {length - 1}"


def private_counts(k: KernelWriter) -> GeneratedKernel:
    length = _rows(k, 8)
    k.array("in", "int")
    k.array("out", is_written=True)
    return k.finish(
        ("n",),
        f"int counts[{length}];\n{counted('b', str(length), 'counts[b] = 0;')}\n"
        + counted("t", "len", f"counts[{_scrambled(f'in[{k.pick(*_LAYOUTS)}]', length)}]++;")
        + f"\n{k.real} sum = 0;\n{counted('b', str(length), 'sum += counts[b] * counts[b];')}\nout[x] = sum;",
    )


def private_lags(k: KernelWriter) -> GeneratedKernel:
    lags = k.size("lags", k.pick(1, 2, 4, 8, 16), k.chance(0.5))
    length = _rows(k, 4 + 2 * lags)
    k.array("in")
    k.array("out", is_written=True)
    products = counted("lag", "lags", counted("t", "len", "sum += kept[t] * kept[t - lag];", "lag"))
    fill = counted("t", "len", f"kept[t] = in[{k.pick(*_LAYOUTS)}];")
    return k.finish(("n",), f"{k.real} kept[{length}], sum = 0;\n{fill}\n{products}\nout[x] = sum;")


def private_features(k: KernelWriter) -> GeneratedKernel:
    """A work-item keeps its own elements, and sets them against each of many shared rows."""
    others = k.size("m", k.pick(4, 8, 16, 50, 100, 200, 400))
    return _against_shared_rows(k, _rows(k, 4 * others))


def few_private_rows(k: KernelWriter) -> GeneratedKernel:
    """The same in so few work-items that each one's own long loops decide the time."""
    length = k.pick(128, 256, 512, 1024, 2048)
    turns = k.size("len", k.random.randint(length // 3, length))
    others = k.size("m", max(2, min(k.extent(40, 1500), round(k.items(turns) / 2**10))))
    k.choose_group({(32,): 2, (64,): 2, (128,): 1, (256,): 1})
    k.size("n", k.extent(128, max(128, min(8192, k.items(4 * others * turns)))))
    return _against_shared_rows(k, length)


def _against_shared_rows(k: KernelWriter, length: int) -> GeneratedKernel:
    k.array("in")
    k.array("shared_rows")
    k.array("out", is_written=True)
    other = k.pick("shared_rows[c * len + t]", "shared_rows[t * m + c]")
    term = k.pick(f"sum += kept[t] * {other};", f"{k.real} gap = kept[t] - {other};\nsum += gap * gap;")
    result, last = k.pick(
        ("out[c * n + x] = sum;", ""),
        ("out[x * m + c] = sum;", ""),
        (f"most = {k.call('fmax', 'most', 'sum')};", "\nout[x] = most;"),
    )
    rows = counted("c", "m", f"{k.real} sum = 0;\n{counted('t', 'len', term)}\n{result}")
    fill = counted("t", "len", f"kept[t] = in[{k.pick(*_LAYOUTS[1:])}];")
    return k.finish(("n",), f"{k.real} kept[{length}], most = 0;\n{fill}\n{rows}{last}")


def constant_by_data(k: KernelWriter) -> GeneratedKernel:
    length, turns = k.pick(4, 16, 64, 256, 256, 1024, 4096), k.size("len", k.pick(1, 2, 4, 8, 16, 64), k.chance(0.5))
    k.size("n", k.extent(k.items(16 * turns) / 2, k.items(16 * turns)))
    k.array("in", "int")
    k.array("out", is_written=True)
    k.table("table", length)
    key = k.pick("key + x + t", "in[t * n + x] + x", "in[x + t] + x")
    look_ups = counted("t", "len", f"sum += table[{_scrambled(key, length)}];")
    return k.finish(("n",), f"int key = in[x];\n{k.real} sum = 0;\n{look_ups}\n{k.worked('sum')}out[x] = sum;")


def constant_by_id(k: KernelWriter) -> GeneratedKernel:
    """Neighbouring work-items take different rows of a table, as the phases of a resampler do."""
    phases, taps = k.size("phases", k.pick(1, 2, 4, 8, 16, 32, 64), True), k.pick(4, 8, 16, 32)
    k.size("taps", taps, k.chance(0.7))
    k.size("n", k.extent(k.items(taps * (2 + phases / 4)) / 2, k.items(taps * (2 + phases / 4))))
    k.array("in")
    k.array("out", is_written=True)
    k.table("table", phases * taps)
    weight = k.pick(f"table[x % phases * {taps} + t]", "table[t * phases + x % phases]")
    products = counted("t", "taps", f"sum += {weight} * {k.pick('in[x + t]', 'in[x / phases + t]', 'in[x]')};")
    return k.finish(("n",), f"{k.real} sum = 0;\n{products}\nout[x] = sum;")


def unrolled_outputs(k: KernelWriter) -> GeneratedKernel:
    """Several outputs of a window, unrolled whole, so that the compiler keeps the loads that they share."""
    k.real = "float"
    sides = (1, 3, 5, 7, 9, 11, 13, 17, 21)
    across = down = wide = high = 1
    least = k.pick(24, 400, 1000)
    while not least <= across * down * wide * high <= _MOST_UNROLLED_PRODUCTS or across * down == 1:
        across, down, wide, high = k.pick(*sides, 33), k.pick(*sides), k.pick(1, 1, 2, 3, 4), k.pick(1, 2, 3, 4, 6)
    group = k.choose_group(
        {(x, y): 1 for x in (8, 16, 16, 32, 48, 64, 128) for y in (1, 2, 4, 8, 16) if 32 <= x * y <= 256}
    )
    side = min(6144, (k.items(across * down)) ** 0.5)
    columns, rows = (max(2, round(side / each / count)) * each for each, count in zip(group, (wide, high), strict=True))
    k.size("w", columns)
    k.size("h", rows)
    k.size("pitch", columns * wide + k.pick(across - 1, 32), k.chance(0.8))
    k.array("in")
    k.array("out", is_written=True)
    if k.chance(0.75):
        k.table("f", across * down)
    else:
        k.array("f")
    places = []
    for axis, (id_, output, count) in enumerate((("x", "u", wide), ("y", "v", high))):
        apart = f"{k.group_id(axis)} * {group[axis] * count} + {k.local_id(axis)} + {output} * {group[axis]}"
        places.append(apart if k.chance(0.7) else f"{id_} * {count} + {output}")

    def nest(body: str, *loops: tuple[str, int]) -> str:
        for name, count in loops:
            body = f"#pragma unroll\n{counted(name, str(count), body)}"
        return body

    outputs, (column, row) = (("u", wide), ("v", high)), places
    product = f"sums[v][u] += in[({row} + j) * pitch + {column} + i] * f[j * {across} + i];"
    window = (("i", across), ("j", down))
    sums = nest(product, *(outputs + window if k.chance(0.75) else window + outputs))
    stores = nest(f"out[({row}) * pitch + {column}] = sums[v][u];", *outputs)
    body = f"float sums[{high}][{wide}];\n{nest('sums[v][u] = 0;', *outputs)}\n{sums}\n{stores}"
    return k.finish(("w", "h"), body, is_checked=k.chance(0.3))


FAMILIES = (
    private_counts,
    private_lags,
    private_features,
    few_private_rows,
    constant_by_data,
    constant_by_id,
    unrolled_outputs,
)
