"""A regression harness for known fine-tuning failures."""

__version__ = "0.1.0"
