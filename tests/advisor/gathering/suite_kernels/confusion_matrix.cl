// True against predicted classes of a segmentation, without the pixels that have no label.
#define CLASSES 19
// aristotle: bins=361
__kernel void confusion_matrix(__global const int *truth, __global const int *predicted,
                               __global const uchar *is_labelled, __global uint *matrix, int n)
{
    const int i = get_global_id(0);
    if (i < n && is_labelled[i])
        atomic_inc(&matrix[truth[i] * CLASSES + predicted[i]]);
}
