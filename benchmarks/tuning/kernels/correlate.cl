// The input is padded by the caller, and the filter's size is known only at run time.
__kernel void correlate(__global const float *input, __constant float *filter, __global float *output,
                        const int outWidth, const int outHeight, const int inWidth, const int filterWidth)
{
    const int xOut = get_global_id(0);
    const int yOut = get_global_id(1);
    if (xOut >= outWidth || yOut >= outHeight) return;

    float sum = 0;
    for (int r = 0; r < filterWidth; r++) {
        const int rowStart = (yOut + r) * inWidth + xOut;
        for (int c = 0; c < filterWidth; c++)
            sum += filter[r * filterWidth + c] * input[rowStart + c];
    }
    output[yOut * outWidth + xOut] = sum;
}
