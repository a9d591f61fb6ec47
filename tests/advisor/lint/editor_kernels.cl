// The file that benchmarks/speed/editor.py edits: the kernels of a small imaging and simulation library.

#define TILE 16
#define RADIUS 4
#define BINS 256
#define BLOCK 256
#define SOFTENING 1e-6f
#define AT(x, y, pitch) ((y) * (pitch) + (x))

/*
 * Types and helpers.
 */

typedef struct {
    float4 position;
    float4 velocity;
} Body;

typedef struct {
    float conductivity;
    float capacity;
    float ambient;
    float step;
} Material;

inline int clamped(int index, int size)
{
    return min(max(index, 0), size - 1);
}

inline float luminance(float4 colour)
{
    return 0.2126f * colour.x + 0.7152f * colour.y + 0.0722f * colour.z;
}

inline float pixel(__global const float *image, int x, int y, int width, int height)
{
    return image[AT(clamped(x, width), clamped(y, height), width)];
}

inline float4 attraction(float4 own, float4 other)
{
    float4 apart = other - own;
    float square = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + SOFTENING;
    float inverse = rsqrt(square);
    return apart * (other.w * inverse * inverse * inverse);
}

/*
 * Dense linear algebra. Matrices are stored by rows.
 */

// c = alpha a b + beta c
// aristotle: group=16x16 grid=2048,2048 n=2048 width=2048 height=2048
__kernel void multiply(__global const float *a,
                       __global const float *b,
                       __global float *c,
                       const float alpha,
                       const float beta,
                       const int n)
{
    const int column = get_global_id(0);
    const int row = get_global_id(1);
    if (row >= n || column >= n) {
        return;
    }

    float sum = 0.0f;
    for (int k = 0; k < n; k++) {
        sum += a[AT(k, row, n)] * b[AT(column, k, n)];
    }

    c[AT(column, row, n)] = alpha * sum + beta * c[AT(column, row, n)];
}

// The same through tiles, where n is a multiple of TILE.
__attribute__((reqd_work_group_size(TILE, TILE, 1)))
__kernel void multiply_tiled(__global const float *a,
                             __global const float *b,
                             __global float *c,
                             const int n)
{
    __local float left[TILE][TILE];
    __local float right[TILE][TILE];

    const int tx = get_local_id(0);
    const int ty = get_local_id(1);
    const int column = get_group_id(0) * TILE + tx;
    const int row = get_group_id(1) * TILE + ty;

    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        left[ty][tx] = a[AT(start + tx, row, n)];
        right[ty][tx] = b[AT(column, start + ty, n)];
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int k = 0; k < TILE; k++) {
            sum = mad(left[ty][k], right[k][tx], sum);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    c[AT(column, row, n)] = sum;
}

// The tile has no padding, so reading its columns conflicts.
__kernel void transpose(__global const float *in,
                        __global float *out,
                        const int width,
                        const int height)
{
    __local float tile[TILE][TILE];

    const int tx = get_local_id(0);
    const int ty = get_local_id(1);

    int x = get_group_id(0) * TILE + tx;
    int y = get_group_id(1) * TILE + ty;
    if (x < width && y < height) {
        tile[ty][tx] = in[AT(x, y, width)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    x = get_group_id(1) * TILE + tx;
    y = get_group_id(0) * TILE + ty;
    if (x < height && y < width) {
        out[AT(x, y, height)] = tile[tx][ty];
    }
}

// One work-item for each row, so neighbours read a whole row apart.
// aristotle: group=256 grid=8192 n=8192
__kernel void matrix_vector(__global const float *matrix,
                            __global const float *vector,
                            __global float *result,
                            const int n)
{
    const int row = get_global_id(0);
    if (row < n) {
        __global const float *own = matrix + row * n;

        float sum = 0.0f;
        for (int k = 0; k < n; k++) {
            sum += own[k] * vector[k];
        }
        result[row] = sum;
    }
}

/*
 * Filters. Borders repeat the nearest pixel.
 */

// The first pass of a separable blur.
__kernel void blur_rows(__global const float *in,
                        __global float *out,
                        __constant float *weights,
                        const int width,
                        const int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= width || y >= height) {
        return;
    }

    float sum = 0.0f;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
        sum += weights[offset + RADIUS] * pixel(in, x + offset, y, width, height);
    }

    out[AT(x, y, width)] = sum;
}

// The second pass, through a tile with a halo above and below.
__kernel void blur_columns(__global const float *in,
                           __global float *out,
                           __constant float *weights,
                           const int width,
                           const int height)
{
    __local float tile[TILE + 2 * RADIUS][TILE];

    const int tx = get_local_id(0);
    const int ty = get_local_id(1);
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    const int top = get_group_id(1) * TILE - RADIUS;

    for (int row = ty; row < TILE + 2 * RADIUS; row += TILE) {
        tile[row][tx] = pixel(in, x, top + row, width, height);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (int tap = 0; tap <= 2 * RADIUS; tap++) {
        sum += weights[tap] * tile[ty + tap][tx];
    }

    if (x < width && y < height) {
        out[AT(x, y, width)] = sum;
    }
}

// The length of the gradient, by Sobel's operator.
__kernel void edges(__global const float *in,
                    __global float *out,
                    const int width,
                    const int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) {
        return;
    }

    __global const float *centre = in + mad24(y, width, x);
    const float north_west = centre[-width - 1];
    const float north = centre[-width];
    const float north_east = centre[-width + 1];
    const float west = centre[-1];
    const float east = centre[1];
    const float south_west = centre[width - 1];
    const float south = centre[width];
    const float south_east = centre[width + 1];

    const float across = north_east + 2.0f * east + south_east - north_west - 2.0f * west - south_west;
    const float down = south_west + 2.0f * south + south_east - north_west - 2.0f * north - north_east;

    out[mad24(y, width, x)] = sqrt(across * across + down * down);
}

// Smooths noise, but not across edges.
__kernel void bilateral(__global const float4 *in,
                        __global float4 *out,
                        const float spatial,
                        const float tonal,
                        const int width,
                        const int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= width || y >= height) {
        return;
    }

    const float own = luminance(in[AT(x, y, width)]);
    float4 sum = (float4)(0.0f);
    float total = 0.0f;

    for (int dy = -RADIUS; dy <= RADIUS; dy++) {
        const int row = clamped(y + dy, height);
        for (int dx = -RADIUS; dx <= RADIUS; dx++) {
            const float4 other = in[AT(clamped(x + dx, width), row, width)];
            const float difference = luminance(other) - own;
            const float weight = exp(-spatial * (dx * dx + dy * dy) - tonal * difference * difference);

            sum += weight * other;
            total += weight;
        }
    }

    out[AT(x, y, width)] = sum / total;
}

// Maps each pixel through a small table.
// aristotle: group=256 grid=4194304 count=4194304
__kernel void tone_curve(__global const uchar *in,
                         __global float *out,
                         __global const float *curve,
                         const int count)
{
    const int index = get_global_id(0);
    if (index < count) {
        out[index] = curve[in[index]];
    }
}

/*
 * Reductions. Work-items communicate through local memory here.
 */

// One partial sum for each group.
// aristotle: group=256 grid=65536 count=16777216
__kernel void sum_of_squares(__global const float *in,
                             __global float *partial,
                             const int count)
{
    __local float sums[BLOCK];

    const int own = get_local_id(0);

    float sum = 0.0f;
    for (int index = get_global_id(0); index < count; index += get_global_size(0)) {
        const float value = in[index];
        sum += value * value;
    }
    sums[own] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int span = BLOCK / 2; span > 0; span >>= 1) {
        if (own < span) {
            sums[own] += sums[own + span];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (own == 0) {
        partial[get_group_id(0)] = sums[0];
    }
}

// An inclusive scan of each group's values.
// aristotle: group=256 grid=1048576
__kernel void scan(__global const int *in,
                   __global int *out,
                   __global int *totals)
{
    __local int values[BLOCK];

    const int own = get_local_id(0);
    values[own] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);

    int span = 1;
    while (span < BLOCK) {
        const int earlier = own >= span ? values[own - span] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        values[own] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);

        span *= 2;
    }

    out[get_global_id(0)] = values[own];
    if (own == BLOCK - 1) {
        totals[get_group_id(0)] = values[own];
    }
}

// Counts within the group first, to spare the global counters.
// aristotle: group=256 grid=65536 count=16777216
__kernel void histogram(__global const uchar *in,
                        __global int *counts,
                        const int count)
{
    __local int bins[BINS];

    for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) {
        bins[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int index = get_global_id(0); index < count; index += get_global_size(0)) {
        atomic_inc(&bins[in[index]]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) {
        atomic_add(&counts[bin], bins[bin]);
    }
}

/*
 * Simulation.
 */

// One explicit step of heat flow in a plate.
__kernel void heat_step(__global const float *temperature,
                        __global const float *power,
                        __global float *next,
                        const Material material,
                        const int width,
                        const int height)
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= width || y >= height) {
        return;
    }

    const float own = temperature[AT(x, y, width)];
    const float around = pixel(temperature, x - 1, y, width, height)
                       + pixel(temperature, x + 1, y, width, height)
                       + pixel(temperature, x, y - 1, width, height)
                       + pixel(temperature, x, y + 1, width, height);

    const float flow = material.conductivity * (around - 4.0f * own);
    const float loss = 0.01f * (own - material.ambient);
    const float gain = power[AT(x, y, width)];

    next[AT(x, y, width)] = own + material.step * (flow + gain - loss) / material.capacity;
}

// Every body attracts every other.
// aristotle: group=256 grid=16384 count=16384
__kernel void gravity(__global const Body *bodies,
                      __global Body *moved,
                      const float step,
                      const int count)
{
    const int index = get_global_id(0);
    if (index >= count) {
        return;
    }

    const float4 position = bodies[index].position;
    float4 acceleration = (float4)(0.0f);
    for (int other = 0; other < count; other++) {
        acceleration += attraction(position, bodies[other].position);
    }

    float4 velocity = bodies[index].velocity + step * acceleration;
    velocity.w = 0.0f;

    moved[index].position = position + step * velocity;
    moved[index].velocity = velocity;
}

// The assignment step of k-means.
// aristotle: group=256 grid=262144 count=262144 features=16 clusters=32
__kernel void nearest_centre(__global const float *points,
                             __global const float *centres,
                             __global int *nearest,
                             const int count,
                             const int features,
                             const int clusters)
{
    const int point = get_global_id(0);
    if (point >= count) {
        return;
    }

    int best = 0;
    float least = MAXFLOAT;

    for (int cluster = 0; cluster < clusters; cluster++) {
        float distance = 0.0f;
        for (int feature = 0; feature < features; feature++) {
            const float apart = points[AT(feature, point, features)] - centres[AT(feature, cluster, features)];
            distance += apart * apart;
        }

        if (distance < least) {
            least = distance;
            best = cluster;
        }
    }

    nearest[point] = best;
}

// A product with a matrix in compressed rows. The vector's index depends on data.
// aristotle: group=256 grid=262144 rows=262144
__kernel void sparse_product(__global const int *starts,
                             __global const int *columns,
                             __global const float *values,
                             __global const float *vector,
                             __global float *result,
                             const int rows)
{
    const int row = get_global_id(0);
    if (row >= rows) {
        return;
    }

    float sum = 0.0f;
    const int end = starts[row + 1];
    for (int entry = starts[row]; entry < end; entry++) {
        sum += values[entry] * vector[columns[entry]];
    }

    result[row] = sum;
}

// Halves both sides of an image, launched in one dimension.
// aristotle: group=256 grid=1048576
__kernel void shrink(__global const float *in,
                     __global float *out,
                     const int width,
                     const int height)
{
    const int index = get_global_id(0);
    const int narrow = width / 2;
    const int x = index % narrow;
    const int y = index / narrow;
    if (y >= height / 2) {
        return;
    }

    float sum = 0.0f;
    for (int dy = 0; dy < 2; dy++) {
        for (int dx = 0; dx < 2; dx++) {
            sum += in[AT(2 * x + dx, 2 * y + dy, width)];
        }
    }

    out[index] = 0.25f * sum;
}
