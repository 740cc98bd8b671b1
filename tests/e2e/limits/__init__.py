"""The rows of docs/limits.md, each passed by a little."""
