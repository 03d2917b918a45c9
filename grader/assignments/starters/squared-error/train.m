function [weights, epochs] = train(V, gamma, W, theta, X, Y, eta, epsilon, max_epochs, batch)
  % Gradient descent at the learning rate eta. X and Y have one example in each row.
  % Set weights to the new {V, gamma, W, theta}, and epochs to the number of epochs that were run.
  weights = {};
  epochs = 0;

  % Part 4. When batch is false, an epoch takes one step for each example, in order.

  % Part 5. When batch is true, an epoch is one step, by the mean gradient over all examples.

  % Part 6. Run at most max_epochs epochs. Before each, stop if the Euclidean norm of the mean
  % gradient, over all examples and all four parameters together, is below epsilon.

end
