"""A study of the user's own simulator, described in a TOML file."""
