"""Turns a build into a wheel that needs nothing but glibc and libgcc_s."""
