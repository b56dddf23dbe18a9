"""One way to call a model's signatures, whether it runs in this process or on a server."""
