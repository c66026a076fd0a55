"""Every input past its stated limit is refused within seconds, in 2 GB."""
