function result = grader_follow (action, varargin)
  % Call the subfunction ACTION. These are the Octave side of following.py.
  mlock ();
  result = feval (action, varargin{:});
end

function value = access_state (name, value)
  % Return the entry NAME of the state, after setting it if VALUE is given.
  persistent state = struct ();
  if (nargin > 1)
    state.(name) = value;
  end
  value = state.(name);
end

function is_done = set_data_files (pairs)
  % PAIRS alternates a regex for a file's name and a struct of its variables.
  access_state ("data_files", pairs);
  is_done = true;
end

function variables = find_data_file (path)
  % Return the variables that stand in for the MAT file at PATH, or [].
  name = regexprep (path, '.*[/\\]', "");
  pairs = access_state ("data_files");
  index = find (! cellfun ("isempty", regexp (name, pairs(1:2:end), "once")), 1);
  variables = [pairs{2 * index}];
end

function observation = run_slice (entry_point, global_names, max_size)
  access_state ("request", struct ("global_names", {global_names}, "max_size", max_size));
  access_state ("observation", struct ());
  access_state ("prompt_count", 0);
  clear -global
  % A random split of the data must not make the marks vary.
  rand ("state", 0);
  randn ("state", 0);
  silent_functions (true);
  has_raised = false;
  evalc ([entry_point ";"], "has_raised = true;");
  clear -global
  rand ("state", "reset");
  randn ("state", "reset");
  observation = setfield (access_state ("observation"), "has_raised", has_raised);
end

function result = record_call (inputs)
  % Record the first call, and abort it. The learner's `try` may let further ones through.
  if (! isfield (access_state ("observation"), "arguments"))
    request = access_state ("request");
    describe = @(value) describe_value (value, request.max_size);
    global_values = cellfun (@get_global, request.global_names, "UniformOutput", false);
    callers = dbstack ()(4:end);  % above this function, grader_follow and the learner's
    observation.arguments = cellfun (describe, inputs, "UniformOutput", false);
    observation.globals = cellfun (describe, global_values, "UniformOutput", false);
    observation.files = {callers.file};
    observation.lines = [callers.line];
    access_state ("observation", observation);
  end
  result = stop_statement ();
end

function varargout = get_global (varargin)
  % A named variable could collide with the name of the global.
  eval (["global " varargin{1} "; varargout = {" varargin{1} "};"]);
end

function fields = describe_value (value, max_size)
  % Return the class, the size, the entries, the sum of squares of each row, and the result of
  % detect_reshape. Of a large array's entries, only the corners are kept.
  entries = row_squares = reshape_flags = [];
  if ((isnumeric (value) || islogical (value)) && isreal (value))
    entries = value;
    row_squares = sumsq (double (value), 2);
    if (numel (value) > max_size)
      corners = num2cell ([ones(1, ndims (value)); size(value)], 1);
      entries = value(corners{:});
    end
    if (ismatrix (value) && ! (isvector (value) || isempty (value)))
      reshape_flags = detect_reshape (value);
    end
  end
  fields = {class(value), size(value), entries, row_squares, reshape_flags};
end

function flags = detect_reshape (matrix)
  % Return a flag for each of the orders "C" and "F"; see find_reshape_order in observation.py.
  if (rows (matrix) < columns (matrix))
    matrix = matrix';
  end
  first = 1 + all (matrix(:, 1) == 1);
  flags = [false, false];
  if (any (matrix(:, first) != matrix(1, first)))
    matrix = matrix(:, first:end);
    by_rows = matrix'(1:rows (matrix));
    flags = [all(by_rows == matrix(1)), all(matrix(1:columns (matrix):end) == matrix(1))];
  end
end

function answer = answer_prompt (varargin)
  % More prompts than this come only from a loop that waits for a particular answer.
  if (access_state ("prompt_count", access_state ("prompt_count") + 1) > 100)
    stop_statement ();
  end
  answer = [];
end

function result = stop_statement (varargin)
  error ("grader:stopped", "The grader does not run this statement.");
end
