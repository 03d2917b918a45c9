"""The judge: chooses functions and conventions, calls them, and marks each part."""
