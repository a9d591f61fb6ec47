import pytest

from aristotle.frontend.syntax.parser import parse
from aristotle.ir.tree import Input
from tests.frontend.syntax.trees import cuda, declared, only, opencl, shown, statements, walk


@pytest.mark.parametrize(
    ("code", "tree"),
    [
        ("a[i] += -(i) * 2.5f;", "(+= (index a i) (* (- i) 2.5))"),
        ("i[a] = sizeof(float4) ? 'a' : i++;", "(= (index a i) (conditional 16 97 (x++ i)))"),
        ("i = i ?: 2;", "(= i (conditional i i 2))"),
        ("v.hi = v.s30 + v.odd;", "(= (lanes 2 3 v) (+ (lanes 3 0 v) (lanes 1 3 v)))"),
        ("v = (float4)(v.xy, 1, 2);", "(= v (list (lanes 0 1 v) 1 2))"),
        ("v = vload4(as_uint(a[0]), a);", "(= v (vload4 (as_uint (index a 0)) a))"),
        ("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "(barrier (| 1 2))"),
        ("int t[2][2] = {1, 2, 3};", "(declare t (list (list 1 2) (list 3)))"),
        ("if (i) return;", "(if i (return) (empty))"),
        ("while (i) continue;", "(while (empty) i (empty) (continue))"),
        ("do break; while (i);", "(do (empty) i (empty) (break))"),
        ("\n#pragma unroll 2\nfor (;;) ;", "(for (empty) (empty) (empty) (empty))"),
        ("switch (i) { case 1: default: break; }", "(switch i (block (case (default (break)))))"),
        ("again: goto again;", "(label again (goto again))"),
        ('asm("mov %0, %%laneid;" : "=r"(i));', "(asm mov %0, %%laneid; i)"),
        ("work_group_barrier(sub_group_reduce_add(i));", "(work_group_barrier (sub_group_reduce_add i))"),
    ],
)
def test_opencl(code, tree):
    assert statements(only(opencl(f"kernel void k(global float *a, int i, float4 v) {{ {code} }}"))) == [tree]


@pytest.mark.parametrize("parts", [("i", "", ""), ("", "i", ""), ("", "", "i"), ("i", "", "i"), ("", "i", "i")])
def test_a_loop_in_a_macro_keeps_its_parts_apart(parts):
    function = only(opencl(f"#define LOOP for ({';'.join(parts)})\nkernel void k(int i) {{ LOOP break; }}"))
    assert statements(function) == [f"(for {' '.join(part or '(empty)' for part in parts)} (break))"]


def test_a_swizzle_made_by_pasting():
    text = "#define LANE(v, n) v.s##n\nkernel void k(float16 v) { LANE(v, A); }"
    assert statements(only(opencl(text))) == ["(lanes 10 v)"]


def test_opencl_types_and_attributes():
    unit = opencl("""
        typedef struct Item { char tag; union { float f; int n; }; global struct Item *next; } Item;
        constant int table[2] = {1, 2}, unused = 3;
        kernel __attribute__((reqd_work_group_size(4, 2 * 4, 1), work_group_size_hint(1, 2, 3)))
        void k(const global uchar4 *restrict a, global Item *b, read_only image2d_t image) {
            local half tile[4][5];
            b->n = table[0];
        }""")
    assert (unit.kernels[0].required_group, unit.kernels[0].hinted_group) == ((4, 8, 1), (1, 2, 3))
    a, b, image = (parameter.type for parameter in only(unit).parameters)
    assert (a.name, a.is_restrict, a.inner.storage, a.inner.bytes) == ("const __global uchar4 *", True, "global", 4)
    assert [field[:2] for field in b.inner.fields] == [("tag", 0), ("f", 4), ("n", 4), ("next", 8)]
    assert image.kind == "image"
    tile = declared(only(unit))["tile"]
    assert (tile.storage, tile.type.bytes, tile.type.inner.inner.storage) == ("local", 40, "local")
    assert [node.value for node in walk(only(unit).body) if node.kind == "member"] == [4]
    assert [(node.variable.storage, shown(node)) for node in unit.globals] == [
        ("constant", "(declare table (list 1 2))")
    ]


@pytest.mark.parametrize(
    ("code", "trees"),
    [
        ("a[threadIdx.y] = warpSize;", ["(= (index a (lanes 1 threadIdx)) warpSize)"]),
        ("float4 u, v = u; u = v;", ["(declarations (declare u) (declare v u))", "(= u v)"]),
        ("a[0] = sqrtf(std::min(1, 2)) + float();", ["(= (index a 0) (+ (sqrtf (std::min 1 2)) 0))"]),
        ("__shfl_down_sync(1, *a, 2);", ["(__shfl_down_sync 1 (* a) 2 32)"]),
        ("uint3 n = blockDim;", ["(declare n blockDim)"]),
        ("half2 h; h += h * h;", ["(declare h)", "(+= h (* h h))"]),
        ("if (int j = 1; j) ;", ["(block (declare j 1) (if j (empty) (empty)))"]),
        ("if constexpr (std::is_same<int, int>::value) ;", ["(if 1 (empty) (empty))"]),
        ('asm("mov %0, %laneid;" : "=f"(*a));', ["(asm mov %0, %laneid; (* a))"]),
        ("__shared__ alignas(16) float t[4];", ["(declare t)"]),
        (
            "int t[2]; for (int &x : t) ;",
            [
                "(declare t)",
                "(for (declare x_index 0) (< x_index 2) (++x x_index) (block (declare x (index t x_index)) (empty)))",
            ],
        ),
    ],
)
def test_cuda(code, trees):
    unit = cuda(f"#include <cuda_runtime.h>\n#include <cstdio>\nvoid __global__ k(float *a) {{ {code} }}")
    assert statements(only(unit)) == trees
    assert unit.problems == unit.globals == ()


def test_cuda_storage():
    unit = cuda("""
        const int N = 4;
        constexpr int M = N * 2;
        __constant__ float weights[M];
        __device__ int count;
        struct S { static const int K = 5; };
        extern "C" __global__ void __launch_bounds__(N * 32, 2) k(cudaTextureObject_t image) {
            __shared__ float fixed[N];
            extern __shared__ float open[];
            static const int steps[2] = {1, N};
            count = weights[M - 1] + S::K + steps[0];
        }""")
    assert unit.kernels[0].most_group_items == 128
    assert only(unit).parameters[0].type.kind == "image"
    own = declared(only(unit))
    assert {name: (v.storage, v.type.length) for name, v in own.items()} == {
        "fixed": ("local", 4),
        "open": ("local", 0),
    }
    assert [(node.variable.storage, shown(node)) for node in unit.globals] == [
        ("private", "(declare N 4)"),
        ("private", "(declare M 8)"),
        ("constant", "(declare weights)"),
        ("global", "(declare count)"),
        ("private", "(declare K 5)"),
        ("private", "(declare steps (list 1 N))"),
    ]


def test_classes():
    unit = cuda("""
        struct Base { int shift; };
        template <class T> struct View : Base {
            int pitch = 3;
            T *data;
            __device__ View(T *given) : data(given) {}
            __device__ T &operator()(int x, int y = 7) { return data[x + shift]; }
        };
        __device__ void unreached() {}
        __global__ void k(float *a) { View<float> view(a); view(1) = 0; Base zero = Base(); }""")
    assert statements(only(unit)) == [
        "(declare view (construct View<float>::View a))",
        "(= (View<float>::operator() view 1 7) 0)",
        "(declare zero (list))",
    ]
    constructor, operator = unit.functions.values()
    assert statements(constructor) == ["(= (member pitch (* (this))) 3)", "(= (member data (* (this))) given)"]
    assert operator.is_method and operator.returns_reference
    assert [(node.text, node.value) for node in walk(operator.body) if node.kind == "member"] == [
        ("data", 8),
        ("shift", 0),
    ]


def test_cooperative_groups():
    function = only(
        cuda("""
        #include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __global__ void k() { auto b = cg::this_thread_block(); auto w = cg::tiled_partition<32>(b); b.sync(); }""")
    )
    assert statements(function)[-1] == "(cooperative_groups::thread_block::sync b)"
    names = [variable.type.name for variable in declared(function).values()]
    assert names == ["cooperative_groups::thread_block", "cooperative_groups::thread_block_tile<32>"]


def test_hip():
    text = "#include <hip/hip_runtime.h>\n#ifdef __HIPCC__\n__global__ void k(float4 v) { v *= hipBlockIdx_y; }\n#endif"
    for _ in range(2):  # the second time with the precompiled prelude
        assert statements(only(parse(Input(text, "hip")))) == ["(*= v (lanes 1 blockIdx))"]


def test_defines_do_not_reach_the_prelude():
    assert statements(only(cuda("__global__ void k() { T + N; }", defines=("T=2", "N")))) == ["(+ 2 1)"]


def test_a_file_can_define_a_built_in_for_itself():
    unit = cuda(
        "static __device__ double atomicAdd(double *, double) { return 0; }\n"
        "__global__ void k(double *a) { atomicAdd(a, 1.0); }"
    )
    assert unit.functions[only(unit).body.children[0].value].name == "atomicAdd"


TEMPLATE = """
template <class T> __device__ T twice(T x) { return x + x; }
namespace space { template <class T, int N> __global__ void k(T *a) { a[N] = twice(a[0]); } }
"""


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("", "space::k<float, 16>"),
        ("void run(int *a) { space::k<int, 2 * 4><<<1, 1>>>(a); }", "space::k<int, 8>"),
        ("void run() { space::k<char, 3><<<1, 1>>>(unknown); }", "space::k<char, 3>"),
        ("template __global__ void space::k<double, 5>(double *);", "space::k<double, 5>"),
        ("template <int N> void run() { space::k<int, N><<<1, 1>>>(0); } template void run<9>();", "space::k<int, 9>"),
        ("template <int N> void run() { space::k<int, N><<<1, 1>>>(0); }", "space::k<float, 16>"),
    ],
)
def test_a_template_takes_the_arguments_of_its_first_use(host, name):
    unit = cuda(TEMPLATE + host)
    assert only(unit).name == name
    assert name in unit.kernels[0].assumed[0]
    assert [function.name for function in unit.functions.values()] == [f"twice<{name[9:].split(',')[0]}>"]


def test_given_instances():
    unit = cuda(TEMPLATE, instances=("k<int, 1>", "space::k<int, 2>", "k<3>"))
    assert [(kernel.function.name, kernel.assumed) for kernel in unit.kernels[:2]] == [
        ("space::k<int, 1>", ()),
        ("space::k<int, 2>", ()),
    ]
    assert unit.kernels[2].function.problem.message == "the template 'k' cannot take <3>"


def test_default_arguments_of_a_template():
    text = "template <class T, int blockSize, bool b, int n = 3> __global__ void k(T *a) { *a %= blockSize; }"
    assert only(cuda(text)).name == "k<int, 256, true, 3>"


def test_members_of_nested_anonymous_records():
    text = "struct S { int a; union { struct { int b, c; }; float d; }; }; __global__ void k(S *s) { s->c; }"
    (member,) = only(cuda(text)).body.children
    assert (shown(member), member.value) == ("(member c (* s))", 8)
