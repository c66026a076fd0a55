"""A study of the user's own simulator, described by a TOML file."""
