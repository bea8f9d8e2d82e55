"""From shares of the vote to seats, and who can govern."""
