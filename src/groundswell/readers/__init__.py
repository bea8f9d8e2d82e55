"""From a survey or poll file to a data frame."""
