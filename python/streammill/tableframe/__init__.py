"""Helpers for the frames that a publisher is given."""
