// tune: PITCH=10,12,24,40 FACES=0,1 EARLY=0,1
// FACES loads only the six faces of the halo. EARLY asks for the right-hand side before the barrier.
KERNEL poisson3d(__global const float *phi, __global const float *rhs, __global float *out, int nx, int ny, int nz)
{
    __local float tile[GZ + 2][GY + 2][PITCH] ALIGNED;
    int x = X0 + LX, y = Y0 + LY, z = Z0 + LZ;
    int at = x + nx * (y + ny * z);
    bool inside = x >= 1 && y >= 1 && z >= 1 && x <= nx - 2 && y <= ny - 2 && z <= nz - 2;
    float source = EARLY && inside ? rhs[at] : 0.0f;
#if FACES
    bool on_x = inside && (LX == 0 || LX == GX - 1), on_y = inside && (LY == 0 || LY == GY - 1);
    bool on_z = inside && (LZ == 0 || LZ == GZ - 1);
    int dx = LX ? 1 : -1, dy = LY ? 1 : -1, dz = LZ ? 1 : -1;
    float own = x < nx && y < ny && z < nz ? phi[at] : 0.0f;
    float a = on_x ? phi[at + dx] : 0.0f, b = on_y ? phi[at + dy * nx] : 0.0f, c = on_z ? phi[at + dz * nx * ny] : 0.0f;
    tile[LZ + 1][LY + 1][LX + 1] = own;
    if (on_x) tile[LZ + 1][LY + 1][LX + 1 + dx] = a;
    if (on_y) tile[LZ + 1][LY + 1 + dy][LX + 1] = b;
    if (on_z) tile[LZ + 1 + dz][LY + 1][LX + 1] = c;
#else
#define CELLS ((GX + 2) * (GY + 2) * (GZ + 2))
#define EX (int)((uint)e % (GX + 2))
#define EY (int)((uint)e / (GX + 2) % (GY + 2))
#define EZ (int)((uint)e / ((GX + 2) * (GY + 2)))
    float held[ROUNDS(CELLS, ITEMS)];
    LOAD(held, CELLS, phi[clamp(X0 + EX - 1 + nx * (Y0 + EY - 1 + ny * (Z0 + EZ - 1)), 0, nx * ny * nz - 1)])
    STORE(held, CELLS, tile[EZ][EY][EX])
#endif
    SYNC;
    if (!inside)
        return;
#define T(dx, dy, dz) tile[LZ + 1 + dz][LY + 1 + dy][LX + 1 + dx]
    out[at] = (T(-1, 0, 0) + T(1, 0, 0) + T(0, -1, 0) + T(0, 1, 0) + T(0, 0, -1) + T(0, 0, 1)
               - (EARLY ? source : rhs[at])) / 6.0f;
}
