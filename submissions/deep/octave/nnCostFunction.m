function [J, grad] = nnCostFunction(nn_params, layer_sizes, X, y, lambda)
  % A correct solution of `deep`.
  count = numel(layer_sizes) - 1;
  m = size(X, 1);
  if layer_sizes(end) == 1
    Y = y;
  else
    Y = (y == 1:layer_sizes(end));
  end

  start = 0;
  h = X;
  for l = 1:count
    shape = [layer_sizes(l + 1), layer_sizes(l) + 1];
    Theta{l} = reshape(nn_params(start + (1:prod(shape))), shape);
    start = start + prod(shape);
    a{l} = [ones(m, 1), h];
    h = sigmoid(a{l} * Theta{l}');
  end

  J = -sum(sum(Y .* log(h) + (1 - Y) .* log(1 - h))) / m;
  delta = h - Y;
  grad = [];
  for l = count:-1:1
    W = Theta{l};
    W(:, 1) = 0;
    J = J + lambda / (2 * m) * sum(W(:) .^ 2);
    G = (delta' * a{l} + lambda * W) / m;
    grad = [G(:); grad];
    delta = (delta * Theta{l}) .* a{l} .* (1 - a{l});
    delta = delta(:, 2:end);
  end
end
