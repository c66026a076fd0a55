"""The laser's inputs, each past its stated limit."""
