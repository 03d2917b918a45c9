% Make the call that octave_debugger.py has saved, and stop at its breakpoint or at an error.
crash_dumps_octave_core (false);  % Octave 7 aborts on `dbquit` after an error
call = load (getenv ("GRADER_CALL"));
addpath (call.directories{:});
addpath (call.provided_directory, "-end");  % as in grading, Octave's own functions come first
if (! exist (call.name, "file"))
  source (call.file);  % a script that defines the function
end
for name = fieldnames (call.globals)'
  eval (["global " name{1} "; " name{1} " = call.globals.(name{1});"]);
end

[~, breakpoint_function] = fileparts (call.breakpoint_file);
if (! exist (breakpoint_function, "file") || strcmp (call.breakpoint_file, call.file))
  breakpoint_function = call.name;
end
dbstop ("in", breakpoint_function, "at", num2str (call.breakpoint_line));
debug_on_error (true);
outputs = cell (1, max (abs (nargout (call.name)), 1));
[outputs{:}] = feval (call.name, call.inputs{:});
descriptions = cell (size (outputs));
for index = 1:numel (outputs)
  output = outputs{index};
  if (isnumeric (output) && isscalar (output))
    descriptions{index} = num2str (output, 6);
  else
    descriptions{index} = strjoin (arrayfun (@num2str, size (output), "UniformOutput", false), "×");
  end
end
printf ("It returned [%s].\n", strjoin (descriptions, ", "));
