"""The search that tries every execution of a small scenario. docs/strategies.md has the method."""
