"""The plain kernels that the probe measures, and the launches and data to measure them at."""

from collections.abc import Iterator
from functools import cache
from itertools import count, cycle
from random import Random
from typing import NamedTuple

from aristotle.costmodel.gathering.analysis import AtomicsAnalysis
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels
from aristotle.transform.gathering.sampling import DataAssumption

MOST_BINS = 2**20  # of a whole array


class Kind(NamedTuple):
    update: str
    has_bins: bool = False
    type: str = "uint"


# A key's low half is its bin. The rest is an amount, and a bit that says whether it is counted.
KINDS = {
    "count": Kind("atomic_inc(&bins[key & 0xFFFF]);", True),
    "sum": Kind("atomic_add(bins, key + 1);"),
    "weigh": Kind("atomic_add(&bins[key & 0xFFFF], key + 1);", True),
    "wide_sum": Kind("atom_add(bins, (ulong)key + 1);", type="ulong"),
    "wide_weigh": Kind("atom_add(&bins[key & 0xFFFF], (ulong)key + 1);", True, "ulong"),
    "segments": Kind("atomic_add(&bins[i / length], key + 1);"),
    "tally": Kind("atomic_inc(bins);"),
    "stripes": Kind("atomic_add(&bins[i % length], key + 1);"),
    "both": Kind("{ atomic_inc(&bins[key & 0xFFFF]); atomic_add(&more[key & 0xFFFF], key + 1); }", True),
    "planes": Kind("atomic_inc(&bins[get_group_id(0) / length * 2048 + (key & 0xFFFF)]);", True),
    "group_sums": Kind("atomic_add(&bins[get_group_id(0) / length], key + 1);"),
    "two_sums": Kind("{ atomic_add(&bins[0], key + 1); atomic_add(&bins[1], key * key + 1); }"),
}
_LOOP = "for (int i = get_global_id(0); i < n; i += get_global_size(0)) {"
_ONCE = "const int i = get_global_id(0);\n    if (i < n) {"
_BUSY = """const float wanted = key >> 24;
        float worked = wanted;
        for (int turn = 0; turn < turns; turn++)
            worked = (worked*0.25f + wanted*0.75f)*worked;
        if (worked > 0.5f)
            """
_RUN = "for (int i = get_global_id(0)*each; i < min(n, (int)(get_global_id(0) + 1)*each); i++) {"
_PLANE = "const int x = get_global_id(0), i = get_global_id(1)*width + x;\n    if (x < width && i < n) {"
_SEARCH = """uint differing = 0;
        for (int turn = 0; turn < turns; turn++)
            differing |= zeros[turn] & (key + turn);
        if (!differing)
            """
_IS_COUNTED = "keys[i] >> 24"
_PLANE_WIDTHS = (256, 640, 1000, 1920, 4096)


class Form(NamedTuple):
    """The kernel around an update."""

    start: str
    key_type: str = "uint"
    key: str = "keys[i]"
    before: str = ""
    is_filtered: bool = False  # only some keys are counted

    @property
    def has_loop(self) -> bool:
        return self.start.startswith("for")


_FORMS = {
    "once": Form(_ONCE),
    "bytes": Form(_ONCE, "uchar"),
    "loop": Form(_LOOP),
    "byte_loop": Form(_LOOP, "uchar"),
    "busy": Form(_ONCE, before=_BUSY, is_filtered=True),
    "busy_loop": Form(_LOOP, before=_BUSY, is_filtered=True),
    "plane": Form(_PLANE),
    "byte_plane": Form(_PLANE, "uchar"),
    "window": Form(_PLANE, key="keys[i] + zeros[i + 1] + zeros[i + width] + zeros[i + 2*width + 1]"),
    "run": Form(_RUN),
    "byte_run": Form(_RUN, "uchar"),
    "columns": Form(_ONCE, key="keys[i] + zeros[i] + zeros[n + i]"),
    "column_loop": Form(_LOOP, key="keys[i] + zeros[i] + zeros[n + i]"),
    "query": Form(_ONCE.replace("i < n", f"i < n && {_IS_COUNTED}"), key="keys[i] + zeros[i]", is_filtered=True),
    "query_loop": Form(f"{_LOOP} if (!({_IS_COUNTED})) continue;", key="keys[i] + zeros[i]", is_filtered=True),
    "search": Form(_ONCE, before=_SEARCH),
}


class Shape(NamedTuple):
    """What is compiled. A CPU's runtime compiles each group size anew, so that is part of it there."""

    kind: str
    form: str
    bins: int = 1
    group: int | None = None

    @property
    def family(self) -> str:
        return f"{self.kind} {self.form}" + (f" {self.bins}" if KINDS[self.kind].has_bins else "")

    @property
    def key_bytes(self) -> int:
        return 1 if _FORMS[self.form].key_type == "uchar" else 4

    @property
    def source(self) -> str:
        form, kind = _FORMS[self.form], KINDS[self.kind]
        return (
            "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
            * (kind.type == "ulong")
            + f"__kernel void pair(__global const {form.key_type} *keys, __global {kind.type} *bins,\n"
            f"                   __global {kind.type} *more, __global const uint *zeros,\n"
            "                   int n, int length, int turns, int each, int width)\n"
            f"{{\n    {form.start}\n        const uint key = {form.key};\n"
            f"        {form.before}{kind.update}\n    }}\n}}\n"
        )


class LaunchPoint(NamedTuple):
    """What is passed at run time."""

    shape: Shape
    group: int
    keys: int
    each: int  # keys for a work-item
    length: int
    turns: int
    data: DataAssumption
    width: int = 0  # of a launch in two dimensions
    group_width: int = 0

    @property
    def launch(self) -> Launch:
        sizes = {"n": self.keys, "length": self.length, "turns": self.turns, "each": self.each, "width": self.width}
        spans = (self.width, -(-self.keys // self.width)) if self.width else (-(-self.keys // self.each),)
        group = (self.group_width, self.group // self.group_width) if self.width else (self.group,)
        grid = tuple(-(-span // side) * side for span, side in zip(spans, group, strict=True))
        return Launch(grid, group, sizes, self.shape.bins)

    @property
    def zeros(self) -> int:
        """The length of the further input, which adds traffic and changes no key."""
        return 2 * (self.keys + self.width + self.turns) + 2 if "zeros[" in self.shape.source else 1

    @property
    def label(self) -> str:
        facts = {"group": self.group, "keys": self.keys, "each": self.each * (self.each > 1), "length": self.length}
        others = {"turns": self.turns, "hot": self.data.hot_share, "passing": self.data.passing_share % 1}
        others |= {"width": self.width, "group_width": self.group_width}
        return " ".join([self.shape.family, *(f"{key}={value}" for key, value in (facts | others).items() if value)])


# The least that gives a model, for a device on which compiling takes most of the time.
CORE = (
    Shape("count", "bytes", 256, 256),
    Shape("count", "busy_loop", 16, 64),
    Shape("count", "busy_loop", 2048, 64),
    Shape("sum", "once", group=256),
    Shape("sum", "busy_loop", group=1024),
    Shape("weigh", "loop", 64, 256),
    Shape("weigh", "loop", 1024, 256),
    Shape("wide_sum", "busy_loop", group=256),
    Shape("wide_weigh", "loop", 128, 128),
    Shape("segments", "once", group=256),
)
_DRAWN_KINDS = (*KINDS, "count", "count", "count", "count", "sum", "weigh", "tally")
_GROUPS = (32, 64, 128, 128, 256, 256, 256, 512, 1024)


def further_shapes(is_group_compiled: bool) -> Iterator[Shape]:
    """Without end, and seeded, so that a longer run adds to a shorter one."""
    random = Random(0)
    for kind in cycle(_DRAWN_KINDS):
        forms = [name for name, form in _FORMS.items() if kind != "tally" or form.is_filtered]
        form = random.choice(["once", "bytes", "columns"] if kind in ("segments", "planes", "group_sums") else forms)
        most = 8 if "byte" in form else 11 if kind in ("wide_weigh", "both", "planes") else 13
        bins = 2 ** random.choice([*range(1, most + 1), 8, 8]) if KINDS[kind].has_bins else 1
        yield Shape(kind, form, bins, random.choice(_GROUPS) if is_group_compiled else None)


def points(shape: Shape, key_powers: tuple[int, int], most_group: int, random: Random) -> Iterator[LaunchPoint]:
    """Without end. The number of keys is between two powers of two."""
    form = _FORMS[shape.form]
    for number in count(random.randrange(4)):
        group = min(most_group, shape.group or random.choice(_GROUPS))
        hot_share = (0, 1, 0, random.choice((0.1, 0.5, 0.9, 1)))[number % 4] * KINDS[shape.kind].has_bins
        # Updates of one address take their turns, so fewer of them are enough. Further inputs need room.
        is_costly = hot_share > 0 or "zeros[" in shape.source
        keys = int(2 ** random.uniform(key_powers[0], key_powers[1] - 2 * is_costly)) // 64 * 64
        each = min(2 ** random.randrange(9), max(1, keys // (8 * group))) if form.has_loop else 1
        lengths = {
            "segments": 2 ** random.randrange(3 if key_powers[1] < 23 else 6, 16),
            "stripes": 2 ** random.randrange(1, 6),
            "planes": -(-keys // group // random.choice((3, 16, 128))),
            "group_sums": max(random.choice((1, 1, 8)), -(-keys // group // MOST_BINS) * 2 - 1),
        }
        turns = random.choice((4, 16, 64, 200) if form.before == _SEARCH else (0, 0, 4, 16, 64)) * bool(form.before)
        passing_share = random.choice((1, 1, 1, 0.3, 0.05, 0.01, 0.01)) if form.is_filtered else 1
        length = max(1, lengths[shape.kind]) if shape.kind in lengths else 0
        plane = (random.choice(_PLANE_WIDTHS), min(group, random.choice((8, 16, 32)))) if form.start == _PLANE else ()
        yield LaunchPoint(shape, group, keys, each, length, turns, DataAssumption(hot_share, passing_share), *plane)


def surveyed(point: LaunchPoint, device_bytes: int) -> AtomicsAnalysis | None:
    """None if Aristotle would not gather all of the kernel's atomics."""
    survey = AtomicsAnalysis(_analysis(point.shape.source).at(point.launch))
    fits = survey.local_bytes(survey.windows) <= survey.room_bytes(device_bytes)
    obstacles = (survey.obstacle(window, device_bytes) for window in survey.windows.values())
    return survey if fits and not any(obstacles) else None


@cache
def _analysis(source: str) -> Analysis:
    return chosen_kernels(sent_source(source, Settings()))[0]
