"""The search for interleavings, after SegFuzz."""
