"""Stacks: choosing, resolving and locking sets of releases."""
