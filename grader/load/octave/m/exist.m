function code = exist (name, varargin)
  % Replace exist while a call is being followed, so that it finds the files that load does.
  if (! isempty (regexpi (name, '\.mat$')) && ! isempty (grader_follow ("find_data_file", name)))
    code = 2;
  else
    quoted = sprintf (", '%s'", strrep ([{name}, varargin], "'", "''"){:});
    code = evalin ("caller", ["builtin ('exist'" quoted ")"]);
  end
end
