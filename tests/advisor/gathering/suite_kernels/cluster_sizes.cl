// The assignment step of k-means in a plane, which also counts each cluster's members.
// aristotle: bins=24
__kernel void cluster_sizes(__global const float2 *points, __global const float2 *centres, __global int *nearest,
                            __global int *members, int n, int clusters)
{
    const int i = get_global_id(0);
    if (i >= n) return;
    const float2 p = points[i];
    float least = INFINITY;
    int best = 0;
    for (int c = 0; c < clusters; c++) {
        const float2 d = p - centres[c];
        const float distance = d.x * d.x + d.y * d.y;
        if (distance < least) {
            least = distance;
            best = c;
        }
    }
    nearest[i] = best;
    atomic_inc(&members[best]);
}
