"""The stack side. It runs under the Python of a stack, 3.8 or later, on the standard library."""
