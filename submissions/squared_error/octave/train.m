function [weights, epochs] = train(V, gamma, W, theta, X, Y, eta, epsilon, max_epochs, batch)
  m = size(X, 1);
  weights = {V, gamma, W, theta};
  epochs = 0;
  while epochs < max_epochs
    [~, dV, dgamma, dW, dtheta] = backprop(weights{:}, X, Y);
    if norm([dV(:); dgamma(:); dW(:); dtheta(:)]) / m < epsilon
      break;
    end
    if batch
      weights = step(weights, X, Y, eta / m);
    else
      for k = 1:m
        weights = step(weights, X(k, :), Y(k, :), eta);
      end
    end
    epochs = epochs + 1;
  end
end

function weights = step(weights, X, Y, eta)
  [~, slopes{1:4}] = backprop(weights{:}, X, Y);
  for n = 1:4
    weights{n} = weights{n} - eta * slopes{n};
  end
end
