"""The stent's commands and functions."""
