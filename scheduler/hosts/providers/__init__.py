"""One module per platform. Each imports its own SDK, and is loaded only when it is chosen."""
