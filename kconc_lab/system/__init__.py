"""What we need of the host: folders, locks, child processes and progress bars."""
