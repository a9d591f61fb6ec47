// tune: PITCH=32,48 FILL=0,1 CELL=uchar,int PATCH_CELL=uchar,int
KERNEL template_match(__global const uchar *image, __global const uchar *patch, __global int *score, int width,
                      int height)
{
    __local CELL tile[GY + 15][PITCH] ALIGNED;
    __local PATCH_CELL wanted[16][16] ALIGNED;
    FILL_TILE(uchar, tile, GY + 15, GX + 15, image[min(Y0 + r, height - 1) * width + min(X0 + c, width - 1)])
    FILL_TILE(uchar, wanted, 16, 16, patch[r * 16 + c])
    SYNC;
    int x = X0 + LX, y = Y0 + LY;
    if (x + 16 > width || y + 16 > height)
        return;
    int ssd = 0;
    UNROLLED (int v = 0; v < 16; v++)
        UNROLLED (int u = 0; u < 16; u++) {
            int difference = tile[LY + v][LX + u] - wanted[v][u];
            ssd += difference * difference;
        }
    score[y * width + x] = ssd;
}
