"""Every search, on the public interface of Strategy."""
