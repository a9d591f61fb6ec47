// The dot product of two vectors of bytes. Each work-item brings one partial sum.
__kernel void quantized_dot(__global const char4 *a, __global const char4 *b, __global int *dot, int n)
{
    int partial = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        const int4 products = convert_int4(a[i]) * convert_int4(b[i]);
        partial += products.x + products.y + products.z + products.w;
    }
    atomic_add(dot, partial);
}
