// C = A * B, all row-major. A is m x k and B is k x n.
__kernel void matmul(__global const float *A, __global const float *B, __global float *C, int m, int n, int k)
{
    int col = get_global_id(0);
    int row = get_global_id(1);
    if (row >= m || col >= n)
        return;
    float sum = 0.0f;
    for (int i = 0; i < k; i++)
        sum += A[row * k + i] * B[i * n + col];
    C[row * n + col] = sum;
}
