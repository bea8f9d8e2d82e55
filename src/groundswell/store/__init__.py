"""What is kept on disk: saved fits, and folders of results."""
