"""Seeded source kernels with storage that no microbenchmark has: a private array, or a constant table in the file."""

from random import Random

from aristotle.frontend.project.settings import Launch

_HEAD = "__kernel void stored(__global const {0} *restrict in, __global float *restrict out, int n, int len)"
_IDS = "int x = get_global_id(0); if (x >= n) return;"
_LAYOUTS = ("x + k", "k*n + x", "x*len + k")
_MOST_WORK = 2**28


def _private_counts(index: str, length: int, _: Random) -> str:
    return f"""{_HEAD.format("uint")} {{ {_IDS}
    int counts[{length}];
    for (int b = 0; b < {length}; b++) counts[b] = 0;
    for (int k = 0; k < len; k++) counts[in[{index}] & {length - 1}]++;
    float squares = 0;
    for (int b = 0; b < {length}; b++) squares += counts[b]*counts[b];
    out[x] = squares;
}}"""


def _private_lags(index: str, length: int, random: Random) -> str:
    return f"""{_HEAD.format("float")} {{ {_IDS}
    float kept[{length}], sum = 0;
    for (int k = 0; k < len; k++) kept[k] = in[{index}];
    for (int lag = 0; lag < {random.choice((1, 2, 4, 8))}; lag++)
        for (int k = lag; k < len; k++) sum += kept[k]*kept[k - lag];
    out[x] = sum;
}}"""


def _constant_table(index: str, length: int, random: Random) -> str:
    entries = ", ".join(str(random.randrange(100)) for _ in range(length))
    return f"""__constant float table[{length}] = {{{entries}}};
{_HEAD.format("uint")} {{ {_IDS}
    float sum = 0;
    for (int k = 0; k < len; k++) sum += table[{random.choice((f"in[{index}]", "(x + k + in[k])"))} & {length - 1}];
    out[x] = sum;
}}"""


def storage_kernel(random: Random, array_bytes: int) -> tuple[str, Launch]:
    """Its name is `stored`."""
    write, length = random.choice((_private_counts, _private_lags, _constant_table)), random.choice((16, 64, 256, 1024))
    turns, group = random.randint(length // 4, length), random.choice((32, 64, 128, 256))
    most = min(array_bytes // 4, _MOST_WORK) // length
    items = max(group, int(most * 2 ** -random.uniform(0, 7)) // group * group)
    return write(random.choice(_LAYOUTS), length, random), Launch((items,), (group,), {"n": items, "len": turns})
