"""Polls of a nation and of its regions, fitted together."""
