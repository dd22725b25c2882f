"""The libFuzzer runs of scripts/fuzz."""
