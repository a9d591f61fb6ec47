#define IDX(i, j) ((j) * nx + (i))

// One explicit step of the heat equation. The boundary is fixed.
__global__ void heat(const double *u, double *next, int nx, int ny, double alpha)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i > 0 && i < nx - 1 && j > 0 && j < ny - 1) {
        double centre = u[IDX(i, j)];
        double around = u[IDX(i - 1, j)] + u[IDX(i + 1, j)] + u[IDX(i, j - 1)] + u[IDX(i, j + 1)];
        next[IDX(i, j)] = centre + alpha * (around - 4.0 * centre);
    }
}
