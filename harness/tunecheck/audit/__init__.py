"""From a set of versions to their known failures, and a way out."""
