"""The baselines, written from the equations, and the calls to other packages."""
