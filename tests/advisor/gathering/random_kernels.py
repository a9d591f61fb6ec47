"""Seeded kernels with atomics, each with a launch to plan for, and another launch and data to run it on."""

from random import Random

import numpy as np

from aristotle.frontend.project.settings import Launch

_ELEMENTS = 1024
_INDICES = (
    "0", "3", "key", "key & 15", "key % 7", "min(key, 9)", "(uchar)key", "key - 2", "x / m", "x % 4", "x / 16 + 5",
    "get_group_id(0)*8 + (key & 7)", "m + (key >> 2)", "y*32 + (key & 31)", "(turn++ & 3)", "(int)(key*0.3f)",
)  # fmt: skip
_AMOUNTS = (
    "1",
    "key",
    "-key",
    "key*100000007",
    "turn++",
    "x + 2.5f",
    "1e7f",
    "(turn += key, 2)",
    "key > 5 /* a, b) */",
)
_AROUND = (
    "{}",
    "if (key & 1) {}",
    "if (key > 3) {} else turn += 2;",
    "for (int j = 0; j < key % 3; j++)\n        {}",
    "for (int j = 0; j < 3; j++) {{ if (key == j + 4) return; {} }}",
    "if (key == 9) return;  // a comment\n    {}",
    "switch (key & 3) {{ case 1: {} break; case 2: return; }}",
)


def draw(seed):
    random = Random(seed)
    types = {name: random.choice(("int", "uint", "uint", "long", "ulong")) for name in "ab"}
    lines = ["b += 2;"] * (random.random() < 0.2)
    for _ in range(random.randint(1, 4)):
        array = random.choice("aab")
        prefix = "atom_" if "long" in types[array] else "atomic_"
        place = random.choice(("&{}[{}]", "{} + ({})", "&({})[{}]")).format(array, random.choice(_INDICES))
        amount = random.choice([own for own in _AMOUNTS if "turn" not in own or "turn" not in place])
        verb = random.choice(("add", "add", "sub", "inc", "dec"))
        call = f"{prefix}{verb}({place}{f', {amount}' * (verb in ('add', 'sub'))});"
        lines.append(random.choice(_AROUND).format(call))
    body = "\n    ".join(lines)
    source = f"""#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
__kernel void k(__global const int *keys, __global {types["a"]} *a, __global {types["b"]} *b, __global int *out,
                int n, int m)
{{
    int x = get_global_id(0), y = get_global_id(1), turn = 0;
    if (x >= n) return;
    int key = keys[y*n + x];
    {body}
    out[y*n + x] = turn + 1;
}}
"""
    planned = Launch((4096, 1), (random.choice((32, 256)), 1), {"n": 4096, "m": 64}, random.choice((4, 10, 300)))
    group = random.choice(((8, 1), (32, 1), (5, 3), (16, 2)))
    sizes = {"n": random.choice((29, 64)), "m": random.choice((1, 5, 40))}
    # Keys go beyond the bins that were planned for.
    inputs = {"keys": np.random.default_rng(seed).integers(2, random.choice((4, 40)), _ELEMENTS, np.int32)}
    for name, kind in types.items():
        inputs[name] = np.ones(_ELEMENTS, f"{'u' if kind[0] == 'u' else 'i'}{8 if 'long' in kind else 4}")
    return source, planned, Launch((sizes["n"], 2 * group[1]), group, sizes), inputs
