// Haralick's matrix of horizontally neighbouring grey levels, 32 by 32.
__kernel void cooccurrence(__global const uchar *image, __global uint *matrix, int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x + 1 < width && y < height) {
        const int here = image[y * width + x] / 8, right = image[y * width + x + 1] / 8;
        atomic_inc(&matrix[here * 32 + right]);
    }
}
