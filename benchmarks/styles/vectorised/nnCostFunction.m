% Vectorised, with a sparse target matrix and masks for the bias columns.
function [J, grad] = nnCostFunction(w, n, s, K, X, y, lambda)
  m = rows(X);
  A = reshape(w(1:s * (n + 1)), s, []);
  B = reshape(w(s * (n + 1) + 1:end), K, []);
  T = full(sparse(1:m, y, 1, m, K));

  in = [ones(m, 1) X];
  z = in * A';
  mid = [ones(m, 1) sigmoid(z)];
  out = sigmoid(mid * B');

  J = -trace(T' * log(out) + (1 - T)' * log(1 - out)) / m;
  mask = @(W) [zeros(rows(W), 1) W(:, 2:end)];
  kept = [mask(A)(:); mask(B)(:)];
  J += lambda * sumsq(kept) / (2 * m);

  eo = out - T;
  gB = eo' * mid / m;
  eh = (eo * B)(:, 2:end) .* sigmoidGradient(z);
  gA = eh' * in / m;
  grad = [gA(:); gB(:)];
  grad += lambda / m * kept;
end
