function print_usage (name)
  % Replace Octave's print_usage, which starts makeinfo to format the help text. The sandbox
  % refuses that, and its error would hide the invalid call.
  if (nargin == 0)
    name = dbstack ()(2).name;
  end
  error ("Octave:invalid-fun-call",
         "Invalid call to %s: the number or the types of its arguments are wrong.", name);
end
