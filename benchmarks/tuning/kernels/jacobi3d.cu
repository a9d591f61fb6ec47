// One Jacobi sweep for Poisson's equation.
__global__ void jacobi3d(const float *__restrict__ u, const float *__restrict__ f, float *__restrict__ v,
                         int nx, int ny, int nz, float h2)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z * blockDim.z + threadIdx.z;
    if (i < 1 || j < 1 || k < 1 || i > nx - 2 || j > ny - 2 || k > nz - 2) return;

    int plane = nx * ny;
    int c = k * plane + j * nx + i;
    v[c] = (u[c - 1] + u[c + 1] + u[c - nx] + u[c + nx] + u[c - plane] + u[c + plane] + h2 * f[c]) * (1.0f / 6.0f);
}
