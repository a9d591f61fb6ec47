// Everyday ways of writing loops, borders and indices, whose plain times are easy to misjudge. Model-written.
#define X int x = blockIdx.x * blockDim.x + threadIdx.x
#define XY X, y = blockIdx.y * blockDim.y + threadIdx.y

// aristotle: group=128 grid=262144 n=8388000 each=32
__global__ void clipped_run(const float *a, float *out, int n, int each) {
    X; float s = 0;
    for (int i = x * each; i < min(n, (x + 1) * each); i++) s += a[i];
    out[x] = s;
}
// aristotle: group=16x16 grid=4096,4096 w=4096 h=4096 r=3
__global__ void clipped_window(const float *a, float *out, int w, int h, int r) {
    XY; float s = 0; int count = 0;
    for (int v = max(0, y - r); v <= min(h - 1, y + r); v++)
        for (int u = max(0, x - r); u <= min(w - 1, x + r); u++) s += a[v * w + u], count++;
    out[y * w + x] = s / count;
}
// aristotle: group=256 grid=2097152 n=33554000
__global__ void clipped_slab(const float *a, float *out, int n) {
    X; float s = 0; int end = min(n, (int)(blockIdx.x + 1) * 4096);
    for (int i = blockIdx.x * 4096 + threadIdx.x; i < end; i += 256) s += a[i];
    out[x] = s;
}
// aristotle: group=16x16 grid=1024,1024 n=1000
__global__ void clipped_blocks(const float *a, const float *b, float *c, int n) {
    XY; if (x >= n || y >= n) return;
    float s = 0;
    for (int k0 = 0; k0 < n; k0 += 32)
        for (int k = k0; k < min(k0 + 32, n); k++) s += a[y * n + k] * b[k * n + x];
    c[y * n + x] = s;
}
// aristotle: group=256 grid=1048576 n=1048576 m=65
__global__ void full_convolution(const float *a, const float *f, float *out, int n, int m) {
    X; float s = 0;
    int lo = x >= m - 1 ? x - (m - 1) : 0, hi = x < n - 1 ? x : n - 1;
    for (int k = lo; k <= hi; k++) s += a[k] * f[x - k];
    out[x] = s;
}
// aristotle: group=128 grid=262144 n=262144 band=40
__global__ void banded(const float *a, const float *v, float *out, int n, int band) {
    X; float s = 0;
    for (int j = max(0, x - band); j < min(n, x + band + 1); j++) s += a[(j - x + band) * n + x] * v[j];
    out[x] = s;
}
// aristotle: group=16x16 grid=2048,2048 w=4096 h=4096
__global__ void adaptive_pool(const float *a, float *out, int w, int h) {
    XY; float s = 0;
    for (int v = y * h / 2048; v < (y + 1) * h / 2048; v++)
        for (int u = x * w / 2048; u < (x + 1) * w / 2048; u++) s += a[v * w + u];
    out[y * 2048 + x] = s;
}
// aristotle: group=256 grid=262144 n=10000000 parts=262144
__global__ void even_split(const float *a, float *out, int n, int parts) {
    X; float s = 0;
    for (long long i = (long long)n * x / parts; i < (long long)n * (x + 1) / parts; i++) s += a[i];
    out[x] = s;
}
// aristotle: group=16x16 grid=1024,1024 n=1024
__global__ void two_triangles(const float *l, const float *u, float *c, int n) {
    XY; float s = 0;
    for (int k = 0; k <= min(x, y); k++) s += l[y * n + k] * u[k * n + x];
    c[y * n + x] = s;
}
// aristotle: group=16x16 grid=1024,1024 n=1024
__global__ void between_ids(const float *a, const float *b, float *c, int n) {
    XY; float s = 0;
    for (int k = y; k <= x; k++) s += a[y * n + k] * b[k * n + x];
    c[y * n + x] = s;
}
// aristotle: group=128 grid=32768 n=32768
__global__ void later_pairs(const float2 *p, float *out, int n) {
    X; float2 me = p[x]; float s = 0;
    for (int j = x + 1; j < n; j++) { float dx = p[j].x - me.x, dy = p[j].y - me.y; s += rsqrtf(dx * dx + dy * dy + 1); }
    out[x] = s;
}
// aristotle: group=32x8 grid=2048,2048 n=2048 d=64
__global__ void lower_gram(const float *a, float *g, int n, int d) {
    XY; if (x > y) return;
    float s = 0;
    for (int k = 0; k < d; k++) s += a[k * n + x] * a[k * n + y];
    g[y * n + x] = g[x * n + y] = s;
}
// aristotle: group=32x8 grid=4096,4096 n=4096
__global__ void narrow_band(const float *a, const float *b, float *c, int n) {
    XY; if (abs(x - y) > 128) return;
    float s = 0;
    for (int k = 0; k < 64; k++) s += a[k * n + y] * b[k * n + x];
    c[y * n + x] = s;
}
// aristotle: group=256 grid=4194304 n=4194304 m=64
__global__ void breaks_early(const float *a, const float *f, float *out, int n, int m) {
    X; float s = 0;
    for (int k = 0; k < n; k++) { if (k >= m || x + k >= n) break; s += a[x + k] * f[k]; }
    out[x] = s;
}
// aristotle: group=256 grid=4194304 m=48
__global__ void counts_down(const float *a, const float *f, float *out, int m) {
    X; const float *p = a + x, *q = f + m; float s = 0;
    while (m--) s += *p++ * *--q;
    out[x] = s;
}
// aristotle: group=256 grid=8388608 n=8388608
__global__ void doubling(const float *a, float *out, int n) {
    X; float s = 0;
    for (int d = 1; d < 1024; d <<= 1) if (x + d < n) s += a[x + d];
    out[x] = s;
}
// aristotle: group=256 grid=8388608
__global__ void butterflies(const float *a, float *out) {
    X; float s = 0;
    for (int d = 128; d > 0; d /= 2) s += a[x ^ d];
    out[x] = s;
}
// aristotle: group=256 grid=4194304 n=4194304 m=32
__global__ void ring_index(const float *a, const float *f, float *out, int n, int m) {
    X; float s = 0; int at = x;
    for (int k = 0; k < m; k++) { s += a[at] * f[k]; if (++at == n) at = 0; }
    out[x] = s;
}
// aristotle: group=16x16 grid=4096,4096 w=4096
__global__ void running_weight(const float *a, const float *f, float *out, int w) {
    XY; float s = 0; int k = 0; const float *row = a + y * (w + 4) + x;
    for (int v = 0; v < 5; v++, row += w + 4) for (int u = 0; u < 5; u++) s += row[u] * f[k++];
    out[y * w + x] = s;
}
// aristotle: group=128 grid=131072 n=131072 m=32
__global__ void packed_triangle(const float *a, const float *q, float *out, int n, int m) {
    X; float s = 0; int k = 0;
    for (int i = 0; i < m; i++) for (int j = 0; j <= i; j++) s += q[k++] * a[i * n + x] * a[j * n + x];
    out[x] = s;
}
__device__ int reflect(int i, int n) { return i < 0 ? -i - 1 : i >= n ? 2 * n - 1 - i : i; }
// aristotle: group=32x8 grid=4096,4096 w=4096 h=4096
__global__ void reflected(const float *a, float *out, int w, int h) {
    XY; float s = 0;
    for (int v = -2; v <= 2; v++) for (int u = -2; u <= 2; u++) s += a[reflect(y + v, h) * w + reflect(x + u, w)];
    out[y * w + x] = s;
}
// aristotle: group=32x8 grid=4096,4096 w=4096 h=4096
__global__ void periodic(const float *a, float *out, int w, int h) {
    XY; float s = 0;
    for (int v = -2; v <= 2; v++) for (int u = -2; u <= 2; u++) s += a[(y + v + h) % h * w + (x + u + w) % w];
    out[y * w + x] = s;
}
// aristotle: group=256 grid=8388608 n=8388608 r=8
__global__ void folded_twice(const float *a, float *out, int n, int r) {
    X; float s = 0;
    for (int k = -r; k <= r; k++) { int i = abs(x + k) % (2 * n - 2); s += a[i < n ? i : 2 * n - 2 - i]; }
    out[x] = s;
}
// aristotle: group=256 grid=12845056 c=64 h=56 w=56
__global__ void to_channels_last(const float *a, float *out, int c, int h, int w) {
    X; int k = x % c, u = x / c % w, v = x / (c * w) % h, b = x / (c * w * h);
    out[x] = a[((b * c + k) * h + v) * w + u];
}
// aristotle: group=256 grid=270336 n=16777216 w=4096
__global__ void strided_split(const float *a, float *out, int n, int w) {
    for (X; x < n; x += gridDim.x * blockDim.x) { int row = x / w, column = x - row * w; out[column * w + row] = a[x]; }
}
// aristotle: group=256 grid=3211264 c=16 h=56 w=56
__global__ void flat_layer(const float *a, const float *f, float *out, int c, int h, int w) {
    X; int u = x % w, v = x / w % h, k = x / (w * h) % 32, b = x / (w * h * 32); float s = 0;
    for (int i = 0; i < c; i++) for (int p = 0; p < 3; p++) for (int q = 0; q < 3; q++) {
        int row = v + p - 1, column = u + q - 1;
        if (row >= 0 && row < h && column >= 0 && column < w)
            s += a[((b * c + i) * h + row) * w + column] * f[((k * c + i) * 3 + p) * 3 + q];
    }
    out[x] = s;
}
// aristotle: group=256 grid=524288 n=4096
__global__ void warp_per_row(const float *a, const float *v, float *out, int n) {
    X; int row = x >> 5, lane = x & 31; float s = 0;
    for (int k = lane; k < n; k += 32) s += a[row * n + k] * v[k];
    for (int d = 16; d; d >>= 1) s += __shfl_down_sync(~0u, s, d);
    if (!lane) out[row] = s;
}
// aristotle: group=256 grid=16777216
__global__ void reversed_bits(const float2 *a, float2 *out) {
    X; out[x] = a[__brev(x) >> 8];
}
// aristotle: group=256 grid=16777216 half=64
__global__ void radix_two(const float2 *a, float2 *out, int half) {
    X; int low = x & (half - 1), i = ((x - low) << 1) + low; float2 p = a[i], q = a[i + half];
    out[i] = make_float2(p.x + q.x, p.y + q.y), out[i + half] = make_float2(p.x - q.x, p.y - q.y);
}
// aristotle: group=256 grid=16777216 wa=300 wb=724
__global__ void concatenate(const float *a, const float *b, float *out, int wa, int wb) {
    X; int row = x / (wa + wb), column = x % (wa + wb);
    out[x] = column < wa ? a[row * wa + column] : b[row * wb + column - wa];
}
// aristotle: group=32x8 grid=4096,4096 w=4096
__global__ void red_or_black(const float *red, const float *black, float *out, int w) {
    XY; const float *p = ((x + y) & 1 ? red : black) + (y + 1) * (w + 2) + x + 1;
    out[y * w + x] = p[-1] + p[1] + p[-w - 2] + p[w + 2];
}
// aristotle: group=16x16 grid=4096,4096 w=4096 h=4096
__global__ void border_apart(const float *a, float *out, int w, int h) {
    XY; float s = 0;
    if (x >= 3 && y >= 3 && x < w - 3 && y < h - 3)
        for (int v = -3; v <= 3; v++) for (int u = -3; u <= 3; u++) s += a[(y + v) * w + x + u];
    else
        for (int v = -3; v <= 3; v++) for (int u = -3; u <= 3; u++)
            s += a[min(max(y + v, 0), h - 1) * w + min(max(x + u, 0), w - 1)];
    out[y * w + x] = s;
}
// aristotle: group=16x16 grid=4096,4096 w=4096
__global__ void disc(const float *a, float *out, int w) {
    XY; float s = 0;
    for (int v = -5; v <= 5; v++) for (int u = -5; u <= 5; u++)
        if (u * u + v * v <= 25) s = fmaxf(s, a[(y + v + 5) * (w + 10) + x + u + 5]);
    out[y * w + x] = s;
}
// aristotle: group=256 grid=4194304 m=96
__global__ void upsampling(const float *a, const float *f, float *out, int m) {
    X; float s = 0;
    for (int k = 0; k < m; k++) if ((x + k) % 4 == 0) s += a[(x + k) / 4] * f[k];
    out[x] = s;
}
// aristotle: group=16x16 grid=2048,2048 w=2048
__global__ void median(const float *a, float *out, int w) {
    XY; float v[25]; int k = 0;
    for (int i = 0; i < 5; i++) for (int j = 0; j < 5; j++) v[k++] = a[(y + i) * (w + 4) + x + j];
    for (int i = 0; i < 13; i++) for (int j = i + 1; j < 25; j++) { float p = v[i], q = v[j]; v[i] = fminf(p, q), v[j] = fmaxf(p, q); }
    out[y * w + x] = v[12];
}
// aristotle: group=128 grid=262144 n=262144 m=100
__global__ void tridiagonal(const float *b, const float *d, float *out, int n, int m) {
    X; float c[128], e[128]; c[0] = b[x], e[0] = d[x];
    for (int i = 1; i < m; i++) { float t = 1 / (b[i * n + x] + 4 - c[i - 1]); c[i] = t, e[i] = (d[i * n + x] - e[i - 1]) * t; }
    float u = 0;
    for (int i = m - 1; i >= 0; i--) out[i * n + x] = u = e[i] - c[i] * u;
}
// aristotle: group=64 grid=2048 n=2048 m=300
__global__ void warping(const float *a, const float *q, float *out, int n, int m) {
    X; float row[512];
    for (int j = 0; j < m; j++) row[j] = j;
    for (int i = 0; i < m; i++) {
        float left = i, mine = a[i * n + x];
        for (int j = 0; j < m; j++) row[j] = left = fabsf(mine - q[j]) + fminf(left, row[j]);
    }
    out[x] = row[m - 1];
}
__constant__ float phases[32 * 16], coefficients[1024], cosines[64];
// aristotle: group=256 grid=4194304
__global__ void resample(const float *a, float *out) {
    X; float s = 0;
    for (int k = 0; k < 16; k++) s += phases[x * 5 % 32 * 16 + k] * a[x * 5 / 32 + k];
    out[x] = s;
}
// aristotle: group=8x8 grid=4096,4096 w=4096
__global__ void block_transform(const float *a, float *out, int w) {
    XY; float s = 0;
    for (int k = 0; k < 8; k++) s += cosines[threadIdx.x * 8 + k] * a[y * w + blockIdx.x * 8 + k];
    out[y * w + x] = s;
}
// aristotle: group=256 grid=4194304 m=1024
__global__ void horner(const float *a, float *out, int m) {
    X; float t = a[x], s = 0;
    for (int k = m - 1; k >= 0; k--) s = s * t + coefficients[k];
    out[x] = s;
}
// aristotle: group=256 grid=4194304 steps=200
__global__ void iterated(const float *a, float *out, int steps) {
    X; float v = a[x];
    for (int k = 0; k < steps; k++) v = 0.5f * (v + 2 / (v + 1));
    out[x] = v;
}
// aristotle: group=256 grid=4194304
__global__ void library_calls(const float *a, float *out) {
    X; float s = 0;
    for (int k = 0; k < 16; k++) s += sinf(a[x + k]) * powf(a[x] + 1, 0.3f * k + 0.1f);
    out[x] = s;
}
// aristotle: group=128 grid=32768 n=32768 m=2000
__global__ void recurrence(const float *a, float *out, int n, int m) {
    X; out[x] = a[x];
    for (int t = 1; t < m; t++) out[t * n + x] = 0.9f * out[(t - 1) * n + x] + a[t * n + x];
}
// aristotle: group=16x16 grid=1024,1024 n=1024
__global__ void sum_in_memory(const float *a, const float *b, float *c, int n) {
    XY; c[y * n + x] = 0;
    for (int k = 0; k < n; k++) c[y * n + x] += a[y * n + k] * b[k * n + x];
}
// aristotle: group=256 grid=8192 n=8192
__global__ void three_passes(const float *a, float *out, int n) {
    X; float most = 0, s = 0;
    for (int k = 0; k < n; k++) most = fmaxf(most, a[x * n + k]);
    for (int k = 0; k < n; k++) s += __expf(a[x * n + k] - most);
    for (int k = 0; k < n; k++) out[x * n + k] = __expf(a[x * n + k] - most) / s;
}
// aristotle: group=256 grid=4194304 n=4194304
__global__ void float_steps(const float *a, float *out, int n) {
    X; float s = 0;
    for (float t = 0; t < 16; t += 0.25f) s += a[x + (int)t];
    out[x] = s;
}
// aristotle: group=16x16 grid=2048,2048 w=2048
__global__ void rotated(const float *a, float *out, int w) {
    XY; int u = 0.8f * x + 0.1f * y, v = 0.1f * x + 0.8f * y;
    out[y * w + x] = a[v * w + u] + a[v * w + u + 1] + a[(v + 1) * w + u] + a[(v + 1) * w + u + 1];
}
