"""Random kernels in the styles that people write, each with a launch to plan for and another to run at."""

from random import Random
from typing import NamedTuple

from aristotle.frontend.project.settings import Launch

_GROUPS = {1: [(16,), (32,), (24,)], 2: [(8, 4), (4, 4), (16, 2), (6, 3)]}
_HEADS = {
    "up": "for (int {v} = {low}; {v} < {high}; {v}++) {{",
    "inclusive": "for (int {v} = {low}; {v} <= {high} - 1; ++{v}) {{",
    "down": "for (int {v} = {high} - 1; {v} >= {low}; {v}--) {{",
    "by two": "for (int {v} = {low}; {v} < {high}; {v} += 2) {{",
    "while": "int {v} = {low} - 1;\nwhile ({v} + 1 < {high}) {{\n{v}++;",
    "outside": "int {v};\n#pragma unroll 1\nfor ({v} = {low}; {v} < {high}; {v}++) {{",
}
_PRELUDE = """typedef struct { float a; int b; float c; } Item;
#define AT(array, row, column) array[(row)*(w + 8) + (column)]
float fetch(__global const float *p, int row, int column, int w, int h)
{
    return p[clamp(row, 0, h - 1)*w + clamp(column, 0, w - 1)];
}
"""


class Drawn(NamedTuple):
    source: str
    planned: Launch
    run: Launch


class _Kernel:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.dimensions = random.choice((1, 2, 2))
        self.parameters = []
        self.loops = 0

    def array(self, element="float", is_const=True):
        name = f"a{len(self.parameters)}"
        self.parameters.append(f"__global {'const ' * is_const}{element} *{name}")
        return name

    def loop(self, low, high, body):
        self.loops += 1
        variable = f"k{self.loops}"
        head = self.random.choice(list(_HEADS.values()) + [_HEADS["up"]] * 4).format(v=variable, low=low, high=high)
        skip = f"if ({variable} == 1) continue;\n" * (self.random.random() < 0.05)
        return f"{head}\n{skip}{body(variable)}\n}}"

    def near(self, array, dy, dx):
        return {
            "padded": f"AT({array}, y + {dy} + 4, x + {dx} + 4)",
            "clamped": f"{array}[min(max(y + {dy}, 0), h - 1)*w + min(max(x + {dx}, 0), w - 1)]",
            "helper": f"fetch({array}, y + {dy}, x + {dx}, w, h)",
            "guarded": f"(x + {dx} >= 0 && x + {dx} < w && y + {dy} >= 0 && y + {dy} < h"
            f" ? {array}[(y + {dy})*w + x + {dx}] : 0.0f)",
            "unsigned": f"((uint)(x + {dx}) < (uint)w ? {array}[y*w + x + {dx}] : 1.0f)",
        }[self.border]

    def window(self):
        array, radius = self.array(), self.random.choice(("1", "2", "r"))
        self.border = self.random.choice(("padded", "clamped", "helper", "guarded", "unsigned"))

        def row(dy):
            return self.loop(f"-{radius}", f"{radius} + 1", lambda dx: f"s = s*0.5f + {self.near(array, dy, dx)};")

        return self.loop(f"-{radius}", f"{radius} + 1", row) if self.dimensions == 2 else row("0")

    def points(self):
        array = self.array()
        self.border = self.random.choice(("padded", "clamped", "helper", "guarded"))
        offsets = {(self.random.randint(-2, 2) * (self.dimensions - 1), self.random.randint(-2, 2)) for _ in range(4)}
        return "\n".join(f"s += {self.near(array, f'({dy})', f'({dx})')};" for dy, dx in sorted(offsets))

    def neighbours(self):
        array, number = self.array(), len(self.parameters)
        return (
            f"int c{number} = y*w + x;\n"
            f"float left{number} = {array}[x == 0 ? c{number} : c{number} - 1];\n"
            f"if (x < w - 1) s += {array}[c{number} + 1];\n"
            f"s += left{number} + {array}[max(y - 1, 0)*w + x];"
        )

    def product(self):
        forms = ("y*n + {k}", "x*n + {k}", "{k}*w + x", "{k}", "x + {k}", "n - 1 - {k}", "(x*n + {k})*step + 200")
        reads = [(self.array(), self.random.choice(forms)) for _ in range(self.random.randint(1, 2))]
        low, high = self.random.choice((("0", "n"), ("0", "n"), ("1", "n"), ("0", "37"), ("0", "x + 1")))
        high = high if all("n - 1" not in form for _, form in reads) else "n"

        def body(k):
            return "s += " + " * ".join(f"{array}[{form.format(k=k)}]" for array, form in reads) + ";"

        return self.loop(low, high, body)

    def nested(self):
        first, second = self.array(), self.array()
        return self.loop(
            "0",
            "r + 1",
            lambda i: self.loop("0", "n", lambda k: f"s += {first}[({i}*w + x)*n + {k}] - {second}[{i}*n + {k}];"),
        )

    def walk(self):
        array, pointer = self.array(), f"p{len(self.parameters)}"
        return f"__global const float *{pointer} = {array} + x*n;\nfor (int i = 0; i < n; i++) s += *{pointer}++;"

    def record(self):
        array, own = self.array("Item"), f"item{len(self.parameters)}"
        whole = f"Item {own} = {array}[y*w + x];\ns += {own}.a*{own}.b + {own}.c;"
        fields = self.loop("0", "n", lambda k: f"s += {array}[{k}].a + {array}[{k}].b;")
        return self.random.choice((whole, fields, f"s += {array}[y*w + x].a - {array}[y*w + x].c;"))

    def table(self):
        keys, table = self.array("uchar"), self.array()
        return f"s += {table}[{self.random.choice(('{0}', '({0} & 31) + 2', '{0} >> 2')).format(f'{keys}[y*w + x]')}];"

    def transposed(self):
        return f"s += {self.array()}[x*(h + 1) + y];"

    def store(self):
        out = self.array(is_const=False)
        forms = [
            f"{out}[y*w + x] = s;",
            f"{out}[x*h + y] = s;",
            f"{out}[x*h + y] += s;",
            f"{out}[(y*w + x)*2] = s;\n{out}[(y*w + x)*2 + 1] = -s;",
            self.loop("0", "n", lambda k: f"{out}[(y*w + x)*n + {k}] = s + {k};"),
        ]
        return self.random.choice(forms)

    def source(self):
        kinds = (self.window, self.points, self.neighbours, self.product, self.product, self.nested, self.walk)
        kinds += (self.record, self.table, self.transposed)
        parts = [self.random.choice(kinds)() for _ in range(self.random.randint(1, 2))]
        if self.random.random() < 0.25:
            parts[0] = f"if ({self.random.choice(('r > 0', 'x > 2', 'x != w - 1'))}) {{\n{parts[0]}\n}} else s = 3;"
        body = "\n".join(("float s = 0;", *parts, self.store()))
        body = self.random.choice(
            (
                f"if (x >= w || y >= h) return;\n{body}",
                f"if (x < w && y < h) {{\n{body}\n}}",
                f"if (y >= h) {{ return; }}\nif (x < w) {{\n{body}\n}}",
                f"if (x >= 1 && x < w - 1 && y < h) {{\n{body}\n}}",
            )
        )
        ids = "int x = get_global_id(0), y = " + ("get_global_id(1);" if self.dimensions == 2 else "0;")
        parameters = ", ".join([*self.parameters, "int w", "int h", "int n", "int r", "int step"])
        return f"{_PRELUDE}\n__kernel void drawn({parameters})\n{{\n{ids}\n{body}\n}}\n"


def draw(seed: int) -> Drawn:
    random = Random(seed)
    kernel = _Kernel(random)
    source, group = kernel.source(), random.choice(_GROUPS[kernel.dimensions])

    def launch(w, h, n, r, step):
        sizes = (w, h)[: kernel.dimensions]
        grid = tuple(-(-items // side) * side for items, side in zip(sizes, group, strict=True))
        return Launch(grid, group, {"w": w, "h": h if kernel.dimensions == 2 else 1, "n": n, "r": r, "step": step})

    planned = launch(1024, 512, random.choice((12, 64, 512)), 2, 1)
    w, n = random.choice((3, 17, 32, 41)), random.choice((1, 5, 12, 33, 70, 135))
    step = random.choice((1, 2, -1 if w * n < 200 else 1))
    return Drawn(source, planned, launch(w, random.choice((1, 4, 7)), n, random.randint(0, 3), step))
