"""Judging a change to one of the libraries, in that library's own CI."""
