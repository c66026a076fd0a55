"""Files, each past its stated limit."""
