"""Writes the reference pages of docs/ from the command and the package themselves."""
