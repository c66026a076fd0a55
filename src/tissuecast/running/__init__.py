"""Runs a simulator over a design."""
