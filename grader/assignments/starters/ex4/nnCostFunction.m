function [J, grad] = nnCostFunction(nn_params, input_layer_size, hidden_layer_size, ...
                                    num_labels, X, y, lambda)
  % The cost J of a network at the weights nn_params, and its gradient, unrolled as they are.
  %
  % The network has an input layer, one hidden layer and one output unit for each class. Every
  % unit after the input takes the sigmoid of a weighted sum of the layer before, to which a bias
  % unit, always 1, is added in front. For the digits the sizes are 400, 25 and 10, but your code
  % is also tried on other sizes, so take them from the arguments.
  %
  % X has one example in each row, without a bias unit. The column y has the class of each
  % example, from 1 to num_labels. lambda is the strength of the penalty on large weights.
  %
  % Write the five parts in order, and grade after each. Work out the gradient by
  % backpropagation, not by finite differences. `grader explain` goes through it with numbers.

  % Each row holds the weights into one unit. Column 1 holds those from the bias unit.
  cut = hidden_layer_size * (input_layer_size + 1);
  Theta1 = reshape(nn_params(1:cut), hidden_layer_size, input_layer_size + 1);
  Theta2 = reshape(nn_params(cut + 1:end), num_labels, hidden_layer_size + 1);
  m = size(X, 1);

  J = 0;
  Theta1_grad = zeros(size(Theta1));
  Theta2_grad = zeros(size(Theta2));

  % Part 1. Send the examples forward through the network. An output h has the target t = 1 if
  % it stands for the example's class, else t = 0, and costs -t log(h) - (1 - t) log(1 - h).
  % Set J to the sum of these costs over the outputs, averaged over the m examples.

  % Part 2. Add the penalty to J: lambda / (2m) times the sum of the squared weights.
  % The weights from the bias units are not penalised.

  % Part 3 is the function sigmoidGradient.

  % Part 4. Find the error delta of each output unit, send it back to the hidden layer, and set
  % Theta1_grad and Theta2_grad to the derivatives of part 1's cost by each weight.

  % Part 5. Add the derivatives of the penalty to Theta1_grad and Theta2_grad.

  grad = [Theta1_grad(:); Theta2_grad(:)];
end
