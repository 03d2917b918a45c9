function values = grader_limit_loop (values, message)
  % Call with the VALUES of a loop as it starts, and without arguments after each iteration.
  % Raise MESSAGE as soon as it is clear that the loop would exceed the default timeout.
  persistent loop;
  timeout_seconds = 30;
  min_sample_seconds = 0.2;
  min_sample_count = 5;
  if (nargin > 0)
    loop = struct ("start", cputime (), "total", columns (values), "count", 0, "message", message);
    return;
  end
  loop.count += 1;
  seconds = cputime () - loop.start;
  has_sample = seconds > min_sample_seconds && loop.count >= min_sample_count;
  if (has_sample && seconds / loop.count * loop.total > timeout_seconds)
    error ("%s", loop.message);
  end
end
