"""The search that tries every execution of a small scenario. docs/searching.md has the method."""
