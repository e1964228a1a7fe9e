"""Every distinct result of a scenario, for questions that come with no crash."""
