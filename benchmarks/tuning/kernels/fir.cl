// The signal has n + taps - 1 samples.
__kernel void fir(__global const float *signal, __global const float *coeffs, __global float *filtered, int n, int taps)
{
    int i = get_global_id(0);
    if (i < n) {
        float acc = 0.0f;
        for (int t = 0; t < taps; t++)
            acc += coeffs[t] * signal[i + taps - 1 - t];
        filtered[i] = acc;
    }
}
