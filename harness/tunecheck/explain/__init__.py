"""From a log to the case behind it."""
