function varargout = grader_reduce (name, array, varargin)
  % Call the reduction NAME, such as "sum", with MATLAB's meaning of a vector of dimensions, "all"
  % and "omitnan". Octave rejects these or, for sum (A, [1 2]), silently uses the first dimension.
  % The usual calls come first, because a loop over the examples makes thousands of them.
  if (nargin < 3 || (nargin == 3 && isscalar (varargin{1})))
    [varargout{1:nargout}] = feval (name, array, varargin{:});
    return;
  elseif (nargin == 3 && strcmp (name, "sum") && ismatrix (array) && isrow (varargin{1})
          && numel (varargin{1}) == 2 && all (varargin{1} == [1 2]))
    varargout = {sum(array(:))};
    return;
  end
  is_flag = cellfun ("isclass", varargin, "char");
  flags = lower (varargin(is_flag));
  operands = varargin(! is_flag);
  is_extremum = any (strcmp (name, {"max", "min"}));
  % The dimensions follow the [] of max and min, and the weight of std and var.
  leading_count = is_extremum || any (strcmp (name, {"std", "var"}));
  dimensions = [operands{leading_count + 1:end}];
  if (isempty (flags) && numel (dimensions) < 2)
    [varargout{1:nargout}] = feval (name, array, varargin{:});
    return;
  end

  is_all = strcmp (flags, "all");
  is_omit = strcmp (flags, "omitnan") | strcmp (flags, "omitmissing");
  is_include = strcmp (flags, "includenan") | strcmp (flags, "includemissing");
  is_linear = strcmp (flags, "linear");
  other_flags = flags(! (is_all | is_omit | is_include | is_linear | strcmp (flags, "default")));
  leading = [operands, {[]}](1:double (leading_count));
  if (is_extremum && ! isempty (leading{1}))  % the element-wise form, max (A, B)
    varargout{1} = feval (name, array, operands{:}, other_flags{:});
    if (any (is_include))
      varargout{1}(isnan (array) | isnan (leading{1})) = NaN;
    end
    return;
  end

  if (any (is_all))
    dimensions = 1:ndims (array);
  elseif (isempty (dimensions))
    dimensions = [find(size (array) != 1, 1), 1](1);
  elseif (any (dimensions < 1 | mod (dimensions, 1)) || any (! diff (sort (dimensions))))
    error ("%s: the dimensions must be distinct positive integers, got %s",
           name, mat2str (dimensions));
  end
  [slices, result_shape] = gather_slices (array, dimensions);
  reduce = @(matrix) feval (name, matrix, leading{:}, 1, other_flags{:});
  if (any (is_omit) && ! is_extremum && any (isnan (slices(:))))  % max and min omit NaN anyway
    varargout{1} = cellfun (@(slice) reduce (slice(! isnan (slice))(:)), num2cell (slices, 1));
  else
    [varargout{1:max (nargout, 1)}] = reduce (slices);
  end
  if (any (is_include) && is_extremum)
    varargout{1}(any (isnan (slices), 1)) = NaN;
  end
  if (any (is_linear) && nargout > 1)
    indices = gather_slices (reshape (1:numel (array), size (array)), dimensions);
    varargout{2} = indices(sub2ind (size (indices), varargout{2}, 1:columns (indices)));
  end
  for index = 1:numel (varargout)
    varargout{index} = reshape (varargout{index}, result_shape);
  end
end

function [slices, result_shape] = gather_slices (array, dimensions)
  % Return a matrix with one column for each slice of ARRAY that spans DIMENSIONS.
  result_shape = size (array);
  result_shape(end + 1:max (dimensions)) = 1;
  slice_length = prod (result_shape(dimensions));
  result_shape(dimensions) = 1;
  other_dimensions = 1:numel (result_shape);
  other_dimensions(dimensions) = [];
  array = permute (full (array), [sort(dimensions), other_dimensions]);
  slices = reshape (array, slice_length, prod (result_shape));
end
