#define TAPS 21

static int mirror(int i, int n) { return i < 0 ? -i : (i >= n ? 2 * n - 2 - i : i); }

// The second pass of a separable filter.
__kernel void gauss_columns(__global const float *src, __global float *dst, __constant float *weights,
                            int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x < width && y < height) {
        float acc = 0.0f;
        for (int t = 0; t < TAPS; t++)
            acc += weights[t] * src[mirror(y + t - TAPS / 2, height) * width + x];
        dst[y * width + x] = acc;
    }
}
