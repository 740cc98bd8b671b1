"""Stores that earlier versions wrote. They are kept in tests/fixtures."""
