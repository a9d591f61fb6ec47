"""Replacements for definitions in the host's headers, which NVRTC cannot read."""

import re
from collections.abc import Iterator, Set

# As in libcu++, whose headers repeat them.
_TYPES = {
    "int8_t": "signed char", "int16_t": "short", "int32_t": "int", "int64_t": "long long", "intptr_t": "long long",
    "uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned", "uint64_t": "unsigned long long",
    "uintptr_t": "unsigned long long", "uint": "unsigned", "ushort": "unsigned short", "ulong": "unsigned long",
}  # fmt: skip
_MACROS = {
    "FLT_MAX": "3.402823466e+38f", "FLT_MIN": "1.175494351e-38f", "FLT_EPSILON": "1.192092896e-07f",
    "DBL_MAX": "1.7976931348623157e+308", "DBL_MIN": "2.2250738585072014e-308", "DBL_EPSILON": "2.220446049250313e-16",
    "INT_MAX": "2147483647", "INT_MIN": "(-2147483647 - 1)", "UINT_MAX": "4294967295U", "UCHAR_MAX": "255",
    "SHRT_MAX": "32767", "USHRT_MAX": "65535", "CHAR_BIT": "8", "INFINITY": "__int_as_float(0x7f800000)",
    "NAN": "__int_as_float(0x7fffffff)", "M_PI": "3.141592653589793", "M_PI_2": "1.5707963267948966",
    "M_E": "2.718281828459045", "M_SQRT2": "1.4142135623730951", "M_SQRT1_2": "0.7071067811865476",
    "M_LN2": "0.6931471805599453", "NULL": "0", "assert(test)": "((void)0)", "register": "",
}  # fmt: skip

# Headers such as cublas_v2.h bring these along.
_HEADERS = {"cuda_fp16.h": {"half", "half2", "__half", "__half2"}, "cuda_bf16.h": {"__nv_bfloat16", "__nv_bfloat162"}}
_IN_STD = re.compile(r"(?<!cuda::)\bstd::(\w+)")
_BUILT_IN = frozenset(
    """size_t ptrdiff_t abs fabs min max sqrt cbrt exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan
    atan2 sinh cosh tanh erf erfc floor ceil round trunc rint nearbyint fmin fmax fmod fma hypot copysign isnan isinf
    isfinite""".split()  # noqa: SIM905
)
_TRAIT = re.compile(
    r"numeric_limits|(is|enable|remove)_\w+|(conditional|decay|make_(un)?signed)(_t)?|\w+_constant|(true|false)_type"
)


def stand_ins(code: str, needed: Set[str], declared: Set[str], macros: Set[str]) -> Iterator[str]:
    """Lines for the names that are needed, and that the code does not declare for itself."""
    missing = needed - declared - macros
    yield from (f"#include <{header}>\n" for header, names in _HEADERS.items() if not names.isdisjoint(missing))
    yield from (f"typedef {type_} {name};\n" for name, type_ in _TYPES.items() if name in missing)
    for name, value in _MACROS.items():
        if (bare := name.partition("(")[0]) in needed and (bare in macros or bare not in declared):
            yield f"#ifndef {bare}\n#define {name} {value}\n#endif\n"
    in_std = sorted(set(_IN_STD.findall(code)))
    traits = [name for name in in_std if _TRAIT.fullmatch(name)]
    yield "#include <cuda/std/limits>\n#include <cuda/std/type_traits>\n" if traits else ""
    yield from (f"namespace std {{ using cuda::std::{name}; }}\n" for name in traits)
    yield from (f"namespace std {{ using ::{name}; }}\n" for name in in_std if name in _BUILT_IN)
    yield from (f"namespace std {{ typedef {_TYPES[name]} {name}; }}\n" for name in in_std if name in _TYPES)
