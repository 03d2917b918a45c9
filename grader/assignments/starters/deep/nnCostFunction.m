function [J, grad] = nnCostFunction(nn_params, layer_sizes, X, y, lambda)
  % The cost J of a network of any depth at the weights nn_params, and its gradient, unrolled as
  % they are. Work out the gradient by backpropagation, not by finite differences.
  %
  % layer_sizes lists the number of units in each layer, from the input to the output. Every unit
  % after the input takes the sigmoid of a weighted sum of the layer before, to which a bias unit,
  % always 1, is added in front. The grader provides sigmoid(z).
  %
  % X has one example in each row, without a bias unit. y has the class of each example, from 1.
  % lambda is the strength of the penalty on large weights.

  % Each row holds the weights into one unit. Column 1 holds those from the bias unit.
  count = numel(layer_sizes) - 1;
  Theta = cell(1, count);
  Theta_grad = cell(1, count);
  start = 0;
  for l = 1:count
    shape = [layer_sizes(l + 1), layer_sizes(l) + 1];
    Theta{l} = reshape(nn_params(start + (1:prod(shape))), shape);
    Theta_grad{l} = zeros(shape);
    start = start + prod(shape);
  end
  m = size(X, 1);
  J = 0;

  % Part 1. Send the examples forward through every layer. An output h has the target t = 1 if
  % it stands for the example's class, else t = 0, and costs -t log(h) - (1 - t) log(1 - h).
  % Set J to the sum of these costs over the outputs, averaged over the m examples.

  % Part 2. Add the penalty to J: lambda / (2m) times the sum of the squared weights.
  % The weights from the bias units are not penalised.

  % Part 3. Find the error delta of the output layer, and from it the last matrix of Theta_grad.

  % Part 4. Send delta back one layer at a time, and fill in the other matrices.

  % Part 5. Add the derivatives of the penalty to each matrix.

  % Part 6. With a single output unit, y is 0 or 1, and is that unit's target.

  grad = [];
  for l = 1:count
    grad = [grad; Theta_grad{l}(:)];
  end
end
