function [E, dV, dgamma, dW, dtheta] = backprop(V, gamma, W, theta, x, y)
  % A correct solution of `squared-error`. With several rows in x and y, these are the sums.
  b = sigmoid(x * V - gamma);
  y_hat = sigmoid(b * W - theta);
  E = sum(sum((y_hat - y) .^ 2)) / 2;

  g = (y_hat - y) .* y_hat .* (1 - y_hat);
  e = (g * W') .* b .* (1 - b);
  dW = b' * g;
  dtheta = -sum(g, 1);
  dV = x' * e;
  dgamma = -sum(e, 1);
end
