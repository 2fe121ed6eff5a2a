"""Cases: their format, their programs, and what they claim."""
