import numpy as np


def simulate_step(x, K, A, B):
    control = np.tanh(-(K @ x))
    return A @ x + B @ control, control


def compute_rollout_cost(K, x0, A, B, effort, horizon):
    tape = []
    state = x0
    state_cost = control_cost = 0.0
    for _ in range(horizon):
        next_state, control = simulate_step(state, K, A, B)
        state_cost += np.linalg.norm(next_state) ** 2
        control_cost += np.linalg.norm(control) ** 2
        tape.append((state, control, next_state))
        state = next_state

    grad_gain = np.zeros(K.shape)
    grad_state = np.zeros(x0.shape)
    while tape:
        state, control, next_state = tape.pop()
        saturation = np.diag(1 - control * control)
        closed_loop = A - B @ saturation @ K
        grad_next = grad_state + 2 * next_state
        grad_effort = 2 * effort * saturation @ control
        grad_gain -= np.outer(saturation @ B.T @ grad_next + grad_effort, state)
        grad_state = closed_loop.T @ grad_next - K.T @ grad_effort
    return state_cost + effort * control_cost, grad_gain, grad_state
