import numpy as np


class NeuralNetwork:
    def __init__(self, input_layer_size=400, hidden_layer_size=25, num_labels=10):
        self.input_layer_size = input_layer_size
        self.hidden_layer_size = hidden_layer_size
        self.num_labels = num_labels

    def sigmoid(self, z):
        return 1 / (1 + np.exp(-z))

    def sigmoidGradient(self, z):
        s = self.sigmoid(z)
        return s - s**2

    def setParams(self, nn_params):
        end = self.hidden_layer_size * (self.input_layer_size + 1)
        self.W1 = nn_params[0:end].reshape(self.hidden_layer_size, self.input_layer_size + 1)
        self.W2 = nn_params[end:].reshape(self.num_labels, self.hidden_layer_size + 1)

    def runForward(self, X):
        self.a1 = np.insert(X, 0, 1, axis=1)
        self.z2 = np.dot(self.a1, self.W1.T)
        self.a2 = np.insert(self.sigmoid(self.z2), 0, 1, axis=1)
        self.z3 = np.dot(self.a2, self.W2.T)
        return self.sigmoid(self.z3)

    def nnCostFunction(self, nn_params, X, y, lmbda):
        self.setParams(nn_params)
        m = X.shape[0]
        yHat = self.runForward(X)
        Y = np.zeros_like(yHat)
        Y[np.arange(m), y.flatten() - 1] = 1

        W1_reg = self.W1.copy()
        W2_reg = self.W2.copy()
        W1_reg[:, 0] = 0
        W2_reg[:, 0] = 0
        J = np.sum(-Y * np.log(yHat) - (1 - Y) * np.log(1 - yHat)) / m
        J += 0.5 * lmbda * (np.sum(W1_reg**2) + np.sum(W2_reg**2)) / m

        delta3 = yHat - Y
        delta2 = np.dot(delta3, self.W2)[:, 1:] * self.sigmoidGradient(self.z2)
        dJdW1 = np.dot(delta2.T, self.a1) / m + lmbda * W1_reg / m
        dJdW2 = np.dot(delta3.T, self.a2) / m + lmbda * W2_reg / m
        return J, np.append(dJdW1, dJdW2)
