#define MASK_SIZE 9
#define HALF (MASK_SIZE / 2)

__constant__ float mask[MASK_SIZE * MASK_SIZE];

// A convolution with zeros outside the image.
__global__ void convolve(const float *image, float *result, int width, int height)
{
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= width || row >= height) return;

    float value = 0.0f;
    for (int i = 0; i < MASK_SIZE; i++) {
        for (int j = 0; j < MASK_SIZE; j++) {
            int r = row - HALF + i;
            int c = col - HALF + j;
            if (r >= 0 && r < height && c >= 0 && c < width)
                value += image[r * width + c] * mask[i * MASK_SIZE + j];
        }
    }
    result[row * width + col] = value;
}
