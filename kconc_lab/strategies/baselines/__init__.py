"""Strategies from other work, to compare with. They use only the public interface."""
