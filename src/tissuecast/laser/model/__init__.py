"""The physics of laser heating."""
