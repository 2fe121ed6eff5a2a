"""The static site, built from the history alone."""
