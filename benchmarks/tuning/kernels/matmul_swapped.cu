// C = A * B for square matrices. The row comes from x, as a first attempt often has it.
__global__ void matmul_swapped(const float *A, const float *B, float *C, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < n && j < n) {
        float acc = 0;
        for (int k = 0; k < n; ++k) {
            acc += A[i * n + k] * B[k * n + j];
        }
        C[i * n + j] = acc;
    }
}
