"""What a run means: conflicts, locksets, the order among accesses, and segments."""
