"""The long run of scripts/soak: all three verbs on one topic, through faults."""
