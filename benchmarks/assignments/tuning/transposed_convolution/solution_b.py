import numpy as np


def insert_zeros(signal, stride):
    dilated = np.zeros(stride * (len(signal) - 1) + 1)
    dilated[::stride] = signal
    return dilated


def upsample_signal(x, w, b, stride, crop):
    batch = []
    for example in x:
        channels = []
        for f in range(len(b)):
            response = b[f]
            for c in range(len(example)):
                response = response + np.convolve(insert_zeros(example[c], stride), w[c, f])
            channels.append(response[crop : len(response) - crop])
        batch.append(channels)
    return np.array(batch), {"input": x, "kernels": w, "stride": stride, "crop": crop}


def backprop_upsampling(dout, cache):
    x, kernels, stride = cache["input"], cache["kernels"], cache["stride"]
    input_grad = np.zeros_like(x)
    kernel_grad = np.zeros_like(kernels)
    bias_grad = np.zeros(dout.shape[1])
    for n in range(dout.shape[0]):
        for f in range(dout.shape[1]):
            bias_grad[f] += np.sum(dout[n, f])
            padded = np.pad(dout[n, f], cache["crop"])
            for c in range(x.shape[1]):
                input_grad[n, c] += np.correlate(padded, kernels[c, f], "valid")[::stride]
                kernel_grad[c, f] += np.correlate(padded, insert_zeros(x[n, c], stride), "valid")
    return input_grad, kernel_grad, bias_grad
