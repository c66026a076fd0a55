"""Gaussian processes that stand in for a costly simulator."""
