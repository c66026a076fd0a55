"""The skin's commands and functions."""
