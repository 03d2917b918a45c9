function text = disp (value)
  % Replace disp and display in the learner's code. Formatting numbers is slow, so stop printing
  % after a few screenfuls.
  persistent remaining_elements = 5000;
  if (nargout > 0)
    text = builtin ("disp", value);
  elseif (builtin ("numel", value) <= remaining_elements)
    remaining_elements -= builtin ("numel", value);
    builtin ("disp", value);
  elseif (remaining_elements > 0)
    remaining_elements -= 500;  % limits these placeholders to ten
    builtin ("printf", "[%s, too large to show]\n", mat2str (builtin ("size", value)));
  end
end
