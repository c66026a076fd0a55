"""The diffusion model: learning it from thermal video, predicting and tracking with it."""
