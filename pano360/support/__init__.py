"""What every package shares: the command runner, logging, progress, atomic files, locks, hashes and prefetching."""
