function g = sigmoidGradient(z)
  % The slope of the sigmoid at z, which may be a number, a vector or a matrix.
  g = zeros(size(z));

  % Part 3. Set g to the sigmoid's derivative at each element of z. At 0 it is 0.25.

end
