// A += alpha * u v^T. The row comes from dimension 0.
__kernel void rank_one(__global float *A, __global const float *u, __global const float *v, float alpha, int m, int n)
{
    int i = get_global_id(0);
    int j = get_global_id(1);
    if ((i < m) && (j < n)) {
        A[i * n + j] += alpha * u[i] * v[j];
    }
}
