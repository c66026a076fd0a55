"""The local planning page."""
