function reply = grader_trace (call, sites, codes, arrays, limits)
  % Make the CALL of instrumented code once for each of SITES, and discard what it prints. At that
  % site, the next of CODES runs with the next of ARRAYS. A null character separates the codes.
  % With LIMITS, which are those of the logged values and numbers, the last call is logged.
  global grader_site  % the number of the statement that is running
  global grader_changed_site grader_change grader_is_traced grader_iterations
  global grader_events grader_capacity
  grader_is_traced = ! isempty (limits);
  codes = ostrsplit ([codes "\0"], "\0");
  results = {};
  message = "";
  for index = 1:numel (sites)
    grader_changed_site = sites(index);
    grader_change = struct ("code", codes{index});
    if (! isempty (arrays))
      grader_change.arrays = arrays{index};
      grader_change.counts = zeros (size (arrays{index}));
    end
    grader_site = grader_iterations = 0;
    grader_events = {};
    grader_capacity = limits;
    evalc ("results(end + (1:2)) = {index, grader_call(call{:}, true)};", "message = lasterr ();");
  end
  if (any (grader_capacity < 0))
    grader_events = {};
  end
  reply = {pack_events(results), pack_events(grader_events), message, grader_site};
  grader_events = {};
end

function packed = pack_events (events)
  % EVENTS alternates numbers and cell arrays of values. One array for all real matrices costs far
  % less to send than thousands of small ones.
  values = [{}, events{2:2:end}];
  packed.events = [events{1:2:end}; cellfun("numel", events(2:2:end))]';
  is_matrix = (cellfun ("isnumeric", values) | cellfun ("islogical", values)) ...
              & cellfun ("isreal", values) & cellfun ("ndims", values) == 2;
  packed.shapes = [cellfun("size", values, 1); cellfun("size", values, 2)]';
  packed.shapes(! is_matrix, :) = -1;
  packed.classes = sprintf ("%s ", cellfun (@class, values, "UniformOutput", false){:});
  columns = cellfun (@(value) double (full (value(:))), values(is_matrix), "UniformOutput", false);
  packed.numbers = vertcat (columns{:});
  packed.others = values(! is_matrix);
end
