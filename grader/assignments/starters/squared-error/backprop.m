function [E, dV, dgamma, dW, dtheta] = backprop(V, gamma, W, theta, x, y)
  % The error E of a network with one hidden layer on one example, and the gradients of E, each
  % shaped like its parameter. All vectors are rows. The grader provides sigmoid(z).
  %
  %   b = sigmoid(x V - gamma)        V is d by q, and gamma has q entries
  %   y_hat = sigmoid(b W - theta)    W is q by l, and theta has l entries
  %   E = 1/2 sum((y_hat - y)^2)
  E = 0;
  dV = zeros(size(V));
  dgamma = zeros(size(gamma));
  dW = zeros(size(W));
  dtheta = zeros(size(theta));

  % Part 1. Send x forward through the network, and set E.

  % Part 2. Set dW and dtheta to the derivatives of E by W and theta.

  % Part 3. Send the error back to the hidden layer, and set dV and dgamma.

end
