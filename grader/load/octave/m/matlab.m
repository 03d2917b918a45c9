% Functions of MATLAB and its toolboxes that plain Octave lacks, for numeric arrays. Each is used
% only if neither Octave nor the submission has a function of its name.

function count = height (array)
  count = size (array, 1);
end

function count = width (array)
  count = size (array, 2);
end

function total = sumsqr (array)
  total = sum (grader_finite (array) .^ 2);
end

function average = meansqr (array)
  average = mean (grader_finite (array) .^ 2);
end

function total = sumabs (array)
  total = sum (abs (grader_finite (array)));
end

function values = grader_finite (array)
  if (iscell (array))
    array = cell2mat (cellfun (@(item) item(:), array(:), "UniformOutput", false));
  end
  values = array(isfinite (array))(:);
end

function total = nansum (array, varargin)
  total = sum (array, varargin{:}, "omitnan");
end

function average = nanmean (array, varargin)
  average = mean (array, varargin{:}, "omitnan");
end

function activation = logsig (z)
  activation = 1 ./ (1 + exp (-z));
end

function activation = tansig (z)
  activation = tanh (z);
end

function activation = sigmf (z, slope_and_center)
  activation = logsig (slope_and_center(1) * (z - slope_and_center(2)));
end

function vectors = ind2vec (indices, row_count = max (indices))
  if (! isrow (indices))
    error ("ind2vec: the indices must be a row vector, got the size %s", mat2str (size (indices)));
  end
  vectors = sparse (indices, 1:numel (indices), 1, row_count, numel (indices));
end

function [indices, row_count] = vec2ind (vectors)
  [~, indices] = max (full (vectors), [], 1);
  row_count = rows (vectors);
end

function indicators = dummyvar (groups)
  if (isrow (groups))
    groups = groups';
  end
  indicators = [];
  for group = groups
    indicators = [indicators, full(ind2vec (group'))'];
  end
end

function codes = categorical (values, categories = unique (values))
  % Octave has no categorical type. These are the numbers that double () gives for one in MATLAB.
  [~, codes] = ismember (values, categories);
end

function indicators = onehotencode (labels, dimension, varargin)
  if (size (labels, dimension) != 1)
    error ("onehotencode: dimension %d of the labels must have the length 1", dimension);
  end
  classes = 1:max (labels(:));
  if (! isempty (varargin) && isnumeric (varargin{end}))  % the value of "ClassNames"
    classes = varargin{end};
  end
  indicators = double (labels == reshape (classes, [ones(1, dimension - 1), numel(classes), 1]));
end

function padded = padarray (array, widths, varargin)
  value = 0;
  direction = "both";
  for option = varargin
    if (! ischar (option{1}))
      value = option{1};
    elseif (any (strcmp (option{1}, {"pre", "post", "both"})))
      direction = option{1};
    else
      error ("padarray: the option '%s' is not available in Octave", option{1});
    end
  end
  padded = array;
  for dimension = 1:numel (widths)
    shape = size (padded);
    shape(end + 1:dimension) = 1;
    shape(dimension) = widths(dimension);
    if (! strcmp (direction, "post"))
      padded = cat (dimension, repmat (value, shape), padded);
    end
    if (! strcmp (direction, "pre"))
      padded = cat (dimension, padded, repmat (value, shape));
    end
  end
end

function array = gpuArray (array)
end

function varargout = gather (varargin)
  varargout = varargin;
end

function result = gadd (left, right)
  result = left + right;
end

function result = gsubtract (left, right)
  result = left - right;
end

function result = gmultiply (left, right)
  result = left .* right;
end

function result = gdivide (left, right)
  result = left ./ right;
end
