"""The laser's commands and functions."""
