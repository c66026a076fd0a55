"""The mechanics of skin over an expander."""
