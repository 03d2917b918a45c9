function grader_log (number, varargin)
  % Log the values VARARGIN at the point NUMBER of instrumented code; see grader_trace.m.
  global grader_events grader_capacity
  grader_capacity -= [nargin - 1, sizeof(varargin) / 8];
  if (grader_capacity >= 0)
    grader_events{end + 1} = number;
    grader_events{end + 1} = varargin;
  end
end
