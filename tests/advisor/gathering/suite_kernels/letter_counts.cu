// The frequency of each byte of a text, for a Huffman code.
__global__ void letter_counts(const unsigned char *text, unsigned int *frequency, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&frequency[text[i]], 1);
}
