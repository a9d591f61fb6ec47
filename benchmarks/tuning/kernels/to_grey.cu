#define CHANNELS 3

__global__ void to_grey(unsigned char *grey, const unsigned char *rgb, int width, int height)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col < width && row < height) {
        int pixel = row * width + col;
        unsigned char r = rgb[pixel * CHANNELS];
        unsigned char g = rgb[pixel * CHANNELS + 1];
        unsigned char b = rgb[pixel * CHANNELS + 2];
        grey[pixel] = (77 * r + 150 * g + 29 * b) >> 8;
    }
}
