"""The skin's inputs, each past its stated limit."""
