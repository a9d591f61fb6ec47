#define K 3

// A 3x3 convolution layer with bias and ReLU. The input is padded to (H + 2) x (W + 2).
__global__ void conv_layer(const float *__restrict__ x, const float *__restrict__ weight,
                           const float *__restrict__ bias, float *__restrict__ y, int channels, int filters, int H, int W)
{
    int w = blockIdx.x * blockDim.x + threadIdx.x;
    int h = blockIdx.y * blockDim.y + threadIdx.y;
    int f = blockIdx.z * blockDim.z + threadIdx.z;
    if (w >= W || h >= H || f >= filters) return;

    float acc = bias[f];
    for (int c = 0; c < channels; c++)
        for (int p = 0; p < K; p++)
            for (int q = 0; q < K; q++)
                acc += x[(c * (H + 2) + h + p) * (W + 2) + w + q] * weight[((f * channels + c) * K + p) * K + q];
    y[(f * H + h) * W + w] = fmaxf(acc, 0.0f);
}
