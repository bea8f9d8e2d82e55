"""Reading surveys and polls, and writing results safely."""
