// Log luminance in eighths of a stop, for automatic exposure.
#define BINS 128

__kernel void exposure_meter(__global const float4 *frame, __global int *meter, int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        const float4 c = frame[y * width + x];
        const float luminance = 0.2126f * c.x + 0.7152f * c.y + 0.0722f * c.z;
        const int bin = clamp((int)((log2(luminance) + 8.0f) * 8.0f), 0, BINS - 1);
        atomic_add(&meter[bin], 1);
    }
}
