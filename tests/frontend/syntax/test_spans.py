import pytest

from tests.frontend.syntax.trees import cuda, only, opencl, statements, walk


def text_at(source, span):
    return source.encode()[span.start : span.end].decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_spans_are_bytes(newline):
    source = "// größe ✓\n__kernel void k(__global int *a)\n{\n\t/* é */ a[1] = (a[2] + 3) * 4;\n}".replace(
        "\n", newline
    )
    function = only(opencl(source))
    assert text_at(source, function.span) == source[source.index("__kernel") :]
    assert (text_at(source, function.name_span), text_at(source, function.parameters[0].span)) == ("k", "a")
    spans = [node.span for node in walk(function.body) if node.kind in ("index", "binary")]
    assert [text_at(source, span) for span in spans] == ["a[1]", "(a[2] + 3) * 4", "a[2] + 3", "a[2]"]
    assert (spans[0].line, spans[0].column) == (4, 11)


MACROS = """
#define N 16
#define ID(x) x
#define AT(i) a[i]
#define LOAD(p, i) p[i]
#define SUM(x, y) x + y
#define SQUARE(x) x * x
#define NEXT(x) ID(x + 1)
#define ALIAS SUM
"""


@pytest.mark.parametrize(
    ("code", "texts"),
    [
        ("AT(i + 1)", ["AT(i + 1)", "i + 1"]),
        ("LOAD(a, i)", ["LOAD(a, i)"]),
        ("ID(a[i + N])", ["a[i + N]", "i + N"]),
        ("ID(i + AT(N))", ["i + AT(N)", "AT(N)"]),
        ("SUM(i, 2)", ["SUM(i, 2)"]),
        ("ALIAS(i, /* ) */ 2)", ["ALIAS(i, /* ) */ 2)"]),
        ("SQUARE(a[i])", ["SQUARE(a[i])", "a[i]", "a[i]"]),
        ("SQUARE(N)", ["SQUARE(N)"]),
        ("ID(SQUARE(i))", ["SQUARE(i)"]),
        ("NEXT(i)", ["NEXT(i)"]),
        ("ID(i) + ID(2)", ["ID(i) + ID(2)"]),
        ("ID(1 + ID(i))", ["1 + ID(i)"]),
        ("ID(1 + min(i, 2))", ["1 + min(i, 2)"]),
        (f"LOAD(a, {' ' * 600}i)", [f"LOAD(a, {' ' * 600}i)"]),
    ],
)
def test_spans_through_macros(code, texts):
    source = MACROS + f"kernel void k(global int *a, int i) {{ {code}; }}"
    nodes = walk(only(opencl(source)).body)
    assert [text_at(source, node.span) for node in nodes if node.kind in ("index", "binary")] == texts


def test_a_template_spans_its_whole_definition():
    source = "template <int N>\n__global__ void __launch_bounds__(N) k() {}"
    assert text_at(source, only(cuda(source + "\n")).span) == source


def test_raw_strings(tmp_path):
    (tmp_path / "common part.opencl").write_text('/* a\n b */\nR"(\n#define ONE 1\n)"\n')
    source = '// comment\nR"(\nkernel void k(int i) { i = ONE; }\n)"\n'
    unit = opencl(source, path=str(tmp_path / "k.opencl"), forced_includes=(str(tmp_path / "common part.opencl"),))
    assert unit.problems == ()
    assert statements(only(unit)) == ["(= i 1)"]
    assert text_at(source, only(unit).body.span) == "{ i = ONE; }"


def test_kernels_of_included_files(tmp_path):
    (tmp_path / "inner.cuh").write_text("#pragma GCC system_header\n__global__ void first() {}")
    unit = cuda('#include "inner.cuh"\n__global__ void second() {}', path=str(tmp_path / "outer.cu"))
    found = [(kernel.function.name, kernel.function.span.path) for kernel in unit.kernels]
    assert found == [("first", str(tmp_path / "inner.cuh")), ("second", "")]
