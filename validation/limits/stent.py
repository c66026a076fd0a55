"""The stent's inputs, each past its stated limit."""
