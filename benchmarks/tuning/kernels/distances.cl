inline float square(float v) { return v * v; }

// The Euclidean distance from every query to every point.
__kernel void distances(__global const float *restrict query, __global const float *restrict point,
                        __global float *restrict result, int queries, int points, int dims)
{
    int p = get_global_id(0);
    int q = get_global_id(1);
    if (p >= points || q >= queries) return;

    float total = 0.0f;
    for (int d = 0; d < dims; d++)
        total += square(query[q * dims + d] - point[p * dims + d]);
    result[q * points + p] = sqrt(total);
}
