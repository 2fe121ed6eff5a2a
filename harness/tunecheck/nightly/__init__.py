"""What changed since last night, and which package did it."""
