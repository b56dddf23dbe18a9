"""The local server's default limits, which its command shows without importing TensorFlow."""

MAX_BATCH = 16
"""Items in one request. Searching a panorama takes about 100 MB."""
MAX_CALLS = 64
"""Calls that run or wait at once. The deployment files give TensorFlow Serving as many threads."""
