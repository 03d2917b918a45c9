import numpy as np
from scipy.special import softmax


def evaluate_actor(logits, action, advantage, beta):
    p = softmax(logits)
    negative_entropy = p.dot(np.log(p))
    cost = beta * negative_entropy - advantage * np.log(p[action])
    jacobian = np.diag(p) - np.outer(p, p)
    grad = beta * jacobian.dot(np.log(p))
    grad += advantage * p
    grad[action] -= advantage
    return cost, grad


def evaluate_critic(value, target, weight):
    error = target - value
    return weight * error * error, -2 * weight * error


def compute_loss(W, b, Wp, wv, states, actions, advantages, returns, value_weight, beta):
    grads = [np.zeros_like(parameter) for parameter in (W, b, Wp, wv)]
    costs = []
    for t, state in enumerate(states):
        z = W.T.dot(state) + b
        h = np.tanh(z)
        actor_cost, g_logits = evaluate_actor(Wp.T.dot(h), actions[t], advantages[t], beta)
        critic_cost, g_value = evaluate_critic(wv.dot(h), returns[t], value_weight)
        costs.append(actor_cost + critic_cost)
        g = Wp.dot(g_logits)
        g += g_value * wv
        g /= np.cosh(z) ** 2
        grads[0] += np.outer(state, g)
        grads[1] += g
        grads[2] += np.outer(h, g_logits)
        grads[3] += g_value * h
    for grad in grads:
        grad /= len(costs)
    return (sum(costs) / len(costs), *grads)
