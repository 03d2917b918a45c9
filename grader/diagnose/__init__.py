"""The diagnosis: names the cause of each lost part and finds its line. It changes no mark."""
