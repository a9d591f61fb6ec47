#define R 7

// A box blur that takes pixels outside the image for black.
__kernel void blur15(__global const float *in, __global float *out, const int width, const int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0.0f;
    for (int j = -R; j <= R; j++) {
        for (int i = -R; i <= R; i++) {
            const int u = x + i, v = y + j;
            if (u >= 0 && u < width && v >= 0 && v < height)
                sum += in[v * width + u];
        }
    }
    out[y * width + x] = sum / ((2 * R + 1) * (2 * R + 1));
}
