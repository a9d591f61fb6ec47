// The electrostatic potential on one slice of a grid. An atom is x, y, z and its charge.
__kernel void potential(__global const float *atoms, int natoms, __global float *grid, int nx, int ny, float spacing,
                        float z)
{
    int i = get_global_id(0);
    int j = get_global_id(1);
    if (i >= nx || j >= ny) return;

    float x = spacing * i, y = spacing * j;
    float energy = 0.0f;
    for (int a = 0; a < natoms; a++) {
        float dx = x - atoms[4 * a];
        float dy = y - atoms[4 * a + 1];
        float dz = z - atoms[4 * a + 2];
        energy += atoms[4 * a + 3] * rsqrt(dx * dx + dy * dy + dz * dz);
    }
    grid[j * nx + i] += energy;
}
