"""The one least-squares solver, and the problems that it solves."""
