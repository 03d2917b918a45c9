"""The backend for Linux: workers are forked from a server, and confined by Landlock and seccomp."""
