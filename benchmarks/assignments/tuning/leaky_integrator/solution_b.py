import numpy as np


def simulate_neurons(currents, decay_logits, threshold, sharpness):
    retention = np.exp(decay_logits) / (1 + np.exp(decay_logits))
    history = []
    voltage = np.zeros_like(currents[0])
    leftover = np.zeros_like(currents[0])
    for drive in currents:
        step = {"old_voltage": voltage}
        voltage = leftover + drive
        step["tanh"] = np.tanh(sharpness * (voltage - threshold) / 2)
        step["rate"] = (step["tanh"] + 1) / 2
        leftover = retention * voltage - threshold * step["rate"]
        history.append(step)
    rates = np.stack([step["rate"] for step in history])
    return rates, (history, retention, threshold, sharpness)


def backprop_neurons(dspikes, cache):
    history, retention, threshold, sharpness = cache
    drive_grads = []
    retention_grad = np.zeros_like(retention)
    from_leak, from_reset = 0, 0
    for step, upstream in zip(history[::-1], dspikes[::-1], strict=True):
        rate_grad = upstream + from_reset
        voltage_grad = from_leak + rate_grad * (1 - step["tanh"] ** 2) * sharpness / 4
        drive_grads.insert(0, voltage_grad)
        retention_grad += (voltage_grad * step["old_voltage"]).sum(axis=0)
        from_leak = voltage_grad * retention
        from_reset = -voltage_grad * threshold
    return np.stack(drive_grads), retention_grad * retention * (1 - retention)
