function variables = load (varargin)
  % Replace load while a call is being followed, with the assignment's data in place of the file.
  words = varargin(! strncmp (varargin, "-", 1));
  variables = grader_follow ("find_data_file", words{1});
  if (isempty (variables))
    error ("load: unable to find file %s", words{1});
  end
  if (numel (words) > 1)
    variables = rmfield (variables, setdiff (fieldnames (variables), words(2:end)));
  end
  if (nargout == 0)
    for [value, name] = variables
      assignin ("caller", name, value);
    end
  end
end
