"""Connections and sources, by broker."""
