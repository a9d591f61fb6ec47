// A fully connected layer: y = relu(x weights^T + bias), with one row of weights for each output.
__global__ void dense_layer(const float *x, const float *weights, const float *bias, float *y,
                            int samples, int inputs, int outputs)
{
    int o = blockIdx.x * blockDim.x + threadIdx.x;
    int s = blockIdx.y * blockDim.y + threadIdx.y;
    if (o < outputs && s < samples) {
        float sum = bias[o];
        for (int i = 0; i < inputs; i++)
            sum += x[s * inputs + i] * weights[o * inputs + i];
        y[s * outputs + o] = fmaxf(sum, 0.0f);
    }
}

void forward(const float *x, const float *weights, const float *bias, float *y,
             int samples, int inputs, int outputs)
{
    dim3 block(32, 8);
    dim3 blocks((outputs + 31) / 32, (samples + 7) / 8);
    dense_layer<<<blocks, block>>>(x, weights, bias, y, samples, inputs, outputs);
}
