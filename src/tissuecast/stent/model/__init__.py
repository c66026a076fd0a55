"""The physics and biology of a stented artery."""
