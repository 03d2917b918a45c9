function varargout = optimize (objective, start, varargin)
  % Replace an optimizer while a call is being followed. It calls OBJECTIVE, and then raises.
  % fmincg passes the arguments after its options on to OBJECTIVE.
  try
    [~, ~] = feval (objective, start, varargin{2:end});
  catch
    feval (objective, start, varargin{2:end});  % it may return no gradient
  end
  grader_follow ("stop_statement");
end
