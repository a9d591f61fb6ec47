// A weighted sum down each column.
__global__ void weighted_columns(const float *returns, const float *weight, float *score, int days, int assets)
{
    int a = blockIdx.x * blockDim.x + threadIdx.x;
    if (a >= assets) return;

    float total = 0.0f;
    for (int d = 0; d < days; d++)
        total += weight[d] * returns[(size_t)d * assets + a];
    score[a] = total;
}
