"""Reading what thermal cameras and their programs write."""
