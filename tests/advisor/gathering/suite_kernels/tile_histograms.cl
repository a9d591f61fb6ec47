// For adaptive equalisation: a histogram for each tile of 128 by 128 pixels.
__kernel void tile_histograms(__global const uchar *image, __global uint *tiles, int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        const int tile = y / 128 * ((width + 127) / 128) + x / 128;
        atomic_inc(&tiles[tile * 256 + image[y * width + x]]);
    }
}
