"""What was measured on each release, and whether the catalog agrees with it."""
