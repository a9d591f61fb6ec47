// C = A * B^T. A is m x k and B is n x k.
__global__ void matmul_transposed(const float *A, const float *B, float *C, int m, int n, int k)
{
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || col >= n) return;

    float sum = 0.0f;
    for (int i = 0; i < k; i++)
        sum += A[row * k + i] * B[col * k + i];
    C[row * n + col] = sum;
}
