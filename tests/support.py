"""Random descriptions, and short ways to a kernel and its plan."""

from hypothesis import strategies as st

from aristotle.ir.description import read_description
from aristotle.transform.plan.plan import Planner
from aristotle.transform.plan.recipe import Recipe

GPU_LOCAL_BYTES = 48 * 1024
TYPES = ["float", "float", "double", "int", "uchar", "short", "long", "float2", "float4", "uchar4", "char16"]

recipes = st.builds(
    Recipe,
    st.sampled_from(["pipelined", "unrolled", "loop", "leader"]),
    st.sampled_from(["counted", "tight"]),
    st.sampled_from([2, 4, 32]),
    st.sampled_from(["paced", "wide"]),
)


def kernel_of(*maps, **fields):
    return read_description({"maps": list(maps), **fields}).kernel


def plan_of(kernel, *stage, recipe=Recipe(), limit=GPU_LOCAL_BYTES):  # noqa: B008
    planner = Planner(kernel, recipe, limit)
    return planner.plan(stage or planner.candidates())


@st.composite
def coordinates(draw, variables):
    used = draw(st.lists(st.sampled_from(variables), min_size=1, max_size=2, unique=True))
    text = " + ".join(f"{variable}*{draw(st.sampled_from([1, 1, 1, 2, 3, -1]))}" for variable in used)
    form = draw(
        st.sampled_from(["{}", "{}", "{}", "clamp({}, 0, n - 1)", "({} + 200) % 7", "({} + 256)/2", "({}) & 15"])
    )
    return form.format(f"{text} + @")


@st.composite
def reads(draw, name, ids, loops):
    """One array's entries: a few accesses that differ by constant offsets."""
    nest = dict(list(loops.items())[: draw(st.integers(0, len(loops)))])
    axes = draw(st.lists(coordinates([*ids, *nest, *nest]), min_size=1, max_size=2))
    pitch = draw(st.sampled_from(["n", "(n + 3)", "64"]))
    index = axes[0] if len(axes) == 1 else f"({axes[0]})*{pitch} + ({axes[1]})"
    index = draw(st.sampled_from([index] * 7 + ["random(40) + @"]))
    shared = {
        "name": name,
        "loops": nest,
        "type": draw(st.sampled_from(TYPES)),
        "guard": draw(st.sampled_from([None, None, None, "x % 3 != 1", "lx < 2 || gx > 0"])),
    }
    offsets = draw(st.lists(st.integers(-2, 2), min_size=1, max_size=3, unique=True))
    return [{**shared, "index": index.replace("@", str(offset))} for offset in offsets]


@st.composite
def stores(draw, loops):
    item = draw(st.sampled_from(["(z*grid_y + y)*grid_x + x", "(x*grid_y + grid_y - 1 - y)*grid_z + z"]))
    outer = dict(list(loops.items())[:1])
    shared = {
        "name": "result",
        "mode": draw(st.sampled_from(["write", "update"])),
        "guard": draw(st.sampled_from([None, None, "x != 2"])),
    }
    options = [[], [{"index": item}], [{"index": f"({item})*3 + {field}"} for field in range(3)]]
    if outer:
        options += [[{"index": item, "loops": outer}], [{"index": f"({item})*200 + i + 3", "loops": outer}]]
    return [{**shared, **entry} for entry in draw(st.sampled_from(options))]


@st.composite
def descriptions(draw):
    group = draw(st.sampled_from([[32], [7], [64], [8, 4], [16, 4], [3, 5], [1, 8], [4, 4, 2]]))
    ids = [*"xyz"[: len(group)], "x", "lx", "gx"]
    outer = st.sampled_from(
        [3, 5, "m", 70, [-2, 3], [1, 40, 3], ["lx", "lx + 9", 2], [0, "gx*4 + 9"], [0, "lx % 3 + 1"]]
    )
    loops = dict(zip("ij", (draw(outer), draw(st.sampled_from([2, 5, 37, ["i", "i + 3"]]))), strict=True))
    loops = dict(list(loops.items())[: draw(st.integers(0, 2))])
    maps = [entry for name in "abc"[: draw(st.integers(1, 3))] for entry in draw(reads(name, ids, loops))]
    grid = [side * draw(st.integers(2, 3)) + draw(st.sampled_from([0, 0, 1])) for side in group]
    return {
        "maps": maps + draw(stores(loops)),
        "group": group,
        "grid": [*grid, 1, 1][:3],
        "args": {"n": draw(st.sampled_from([32, 45])), "m": draw(st.sampled_from([8, 33, 130]))},
        "runtime_args": draw(st.booleans()),
        "may_alias": draw(st.booleans()),
        "guard": draw(st.sampled_from([None, None, "x > 0"])),
        "ops": draw(st.sampled_from([0, 50, {"plain": 700, "special": 9}])),
    }
