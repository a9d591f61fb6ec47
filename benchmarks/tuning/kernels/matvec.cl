// y = M x, with a work-item for each row.
__kernel void matvec(__global const float *M, __global const float *x, __global float *y, uint rows, uint cols)
{
    uint r = get_global_id(0);
    if (r < rows) {
        __global const float *row = M + r * cols;
        float dot = 0.0f;
        for (uint c = 0; c < cols; ++c)
            dot += row[c] * x[c];
        y[r] = dot;
    }
}
