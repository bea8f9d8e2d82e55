"""The HTML page, and the folder of results that holds it."""
