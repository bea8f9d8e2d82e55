"""The sections of speed.py. Each returns Markdown, and its docstring gives the method."""
