function outputs = grader_call (entry_point, inputs, global_pairs, targets, is_silent)
  % Call the function whose handle ENTRY_POINT returns. GLOBAL_PAIRS alternates names and values.
  % TARGETS is the left-hand side of the call, such as "[outputs{1}, ~] = ".
  mlock ();
  for index = 1:2:numel (global_pairs)
    set_global (global_pairs{index:index + 1});
  end
  silent_functions (is_silent);
  learner_function = feval (entry_point);
  outputs = {};
  eval ([targets "learner_function (inputs{:});"]);
end

function set_global (varargin)
  % Take a name and a value. A named parameter could collide with the name of the global.
  eval (["global " varargin{1} "; " varargin{1} " = varargin{2};"]);
end
