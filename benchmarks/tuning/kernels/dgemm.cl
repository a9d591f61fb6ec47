#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define AT(matrix, row, col, ld) matrix[(col) * (ld) + (row)]

// C = alpha * A * B + beta * C, column-major as in BLAS.
__kernel void dgemm(const int m, const int n, const int k, const double alpha, __global const double *A, const int lda,
                    __global const double *B, const int ldb, const double beta, __global double *C, const int ldc)
{
    const int i = get_global_id(0), j = get_global_id(1);
    if (i < m && j < n) {
        double sum = 0.0;
        for (int p = 0; p < k; p++)
            sum += AT(A, i, p, lda) * AT(B, p, j, ldb);
        AT(C, i, j, ldc) = alpha * sum + beta * AT(C, i, j, ldc);
    }
}
