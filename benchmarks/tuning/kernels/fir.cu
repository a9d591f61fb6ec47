// The signal has n + taps - 1 samples.
__global__ void fir(const float *signal, const float *coeffs, float *filtered, int n, int taps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;

    float acc = 0.0f;
    for (int t = 0; t < taps; t++)
        acc += coeffs[t] * signal[i + t];
    filtered[i] = acc;
}
