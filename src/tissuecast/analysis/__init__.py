"""Questions asked of a surrogate or a simulator."""
