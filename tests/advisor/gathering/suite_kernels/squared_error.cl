// The squared error between two frames, for their PSNR.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

__kernel void squared_error(__global const uchar *original, __global const uchar *decoded, __global ulong *error,
                            int width, int height)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        const int difference = original[y * width + x] - decoded[y * width + x];
        atom_add(error, (ulong)(difference * difference));
    }
}
