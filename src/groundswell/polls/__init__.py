"""Opinion day by day, from polls."""
