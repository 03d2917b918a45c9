function serve (directory)
  % Serve one request for each byte on standard input; interpreter.py describes the protocol.
  % The request and the reply are files in DIRECTORY, so that a learner's output or `fclose all`
  % cannot corrupt them.
  mlock ();
  crash_dumps_octave_core (false);
  % No file changes. Octave 10 would reload some after `addpath`, and reset their variables.
  ignore_function_time_stamp ("all");
  page_screen_output (false);
  warning ("off", "all");
  missing_function_hook ("");  % the default hook starts makeinfo, which the sandbox blocks
  % The optimization directory doubles Octave's start-up time, so is_builtin adds it on demand.
  addpath (genpath (__octave_config_info__ ("fcnfiledir"), "optimization", "private"), "-end");
  % OpenBLAS maps its buffer at the first large product, which must precede the memory limit.
  ones (128) * ones (128);

  while (wait_for_request ())
    try
      write_reply (directory, call_repeatedly (read_request (directory){:}));
    catch exception  % in reading or writing, which is not the fault of one particular call
      write_reply (directory, [{[]}, describe_exception(exception)]);
    end
  end
end

function reply = call_repeatedly (name, varargin)
  % Call the function NAME with each list of arguments. Return the results, and then any error.
  results = error_fields = {};
  try
    for inputs = varargin
      results{end + 1} = feval (name, inputs{1}{:});
    end
  catch exception
    error_fields = describe_exception (exception);
  end
  reply = [{results}, error_fields];
end

function fields = describe_exception (exception)
  stack = exception.stack;
  fields = {exception.message, {stack.file}, [stack.line]};
end

function has_request = wait_for_request ()
  fflush (stdout);
  fputs (stderr, "<<octave is ready>>\n");
  fflush (stderr);
  has_request = ! isempty (fread (stdin, 1));
end

function mask = is_builtin (varargin)
  % Return, for each name in VARARGIN, whether Octave has a function of that name.
  optimization_directory = [__octave_config_info__("fcnfiledir") "/optimization"];
  mask = false (1, nargin);
  for index = 1:nargin
    mask(index) = is_function (varargin{index});
    if (! mask(index) && exist ([optimization_directory "/" varargin{index} ".m"], "file"))
      addpath (optimization_directory);
      mask(index) = true;
    end
  end
end

function result = is_function (name)
  % `exist` returns 2 for an .m file and 3 for a compiled extension.
  result = exist (name, "builtin") || any (exist (name, "file") == [2 3]);
end

function is_done = run_function (name)
  % Call the function NAME, which has no output.
  feval (name);
  is_done = true;
end

function request = read_request (directory)
  persistent parsed_expression build_request;  % consecutive requests mostly share these
  file = fopen ([directory "/request"], "r");
  expression = fgetl (file);
  shapes = fread (file, fread (file, [1 2], "double"), "double");
  sizes = prod (shapes);
  % The asterisk avoids a conversion of each element, which takes five times as long as reading.
  numbers = fread (file, sum (sizes), "*double");
  arrays = cellslices (numbers, cumsum (sizes) - sizes + 1, cumsum (sizes));
  fclose (file);
  if (! strcmp (expression, parsed_expression))
    build_request = eval (expression);
    parsed_expression = expression;
  end
  arrays = cellfun ("reshape", arrays, num2cell (shapes, 1), "UniformOutput", false);
  request = build_request (arrays);
end

function array = keep_array (new_array)
  % Return the latest NEW_ARRAY that was given.
  persistent kept_array;
  if (nargin > 0)
    kept_array = new_array;
  end
  array = kept_array;
end

function write_reply (directory, reply)
  file = fopen ([directory "/reply"], "w");
  write_value (file, reply);
  fclose (file);
end

function write_value (file, value)
  if (iscell (value))
    write_header (file, "c", value);
    write_items (file, value(:)');
  elseif (isnumeric (value) && isreal (value) || islogical (value))
    write_header (file, "r", value);
    fwrite (file, full (double (value)), "double");
  elseif (isstruct (value) && isscalar (value))
    write_fields (file, fieldnames (value), struct2cell (value));
  elseif (isstruct (value))
    write_value (file, num2cell (value));
  elseif (isa (value, "containers.Map"))
    write_fields (file, cellfun (@num2str, keys (value), "UniformOutput", false), values (value));
  elseif (ischar (value))
    write_header (file, "t", value);
    fwrite (file, double (value), "double");
  elseif (iscomplex (value))
    write_header (file, "z", value);
    fwrite (file, full ([real(value(:)), imag(value(:))].'), "double");
  else
    write_value (file, class (value));
  end
end

function write_items (file, items)
  % The usual items take the same few statements, however many there are.
  shapes = [cellfun("size", items, 1); cellfun("size", items, 2)];
  is_2d = cellfun ("ndims", items) == 2;
  is_matrix = is_2d & cellfun ("isclass", items, "double") & cellfun ("isreal", items);
  is_cell_row = is_2d & cellfun ("isclass", items, "cell") & shapes(1, :) == 1;
  fwrite (file, [is_matrix; is_cell_row; shapes], "double");
  if (any (is_matrix))
    matrices = cellfun ("full", items(is_matrix), "UniformOutput", false);
    cellfun ("fwrite", {file}, matrices, {"double"});
  end
  if (any (is_cell_row))
    write_value (file, [items{is_cell_row}]);
  end
  for index = find (! (is_matrix | is_cell_row))
    write_value (file, items{index});
  end
end

function write_fields (file, names, items)
  write_header (file, "s", names);
  for index = 1:numel (names)
    write_value (file, names{index});
    write_value (file, items{index});
  end
end

function write_header (file, tag, value)
  fwrite (file, [double(tag), ndims(value), size(value)], "double");
end
