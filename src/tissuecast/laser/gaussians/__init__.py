"""Gaussians fitted to thermal video, and the models that replay them."""
