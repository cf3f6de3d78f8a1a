"""A body's Jacobian, and its IK in closed form."""
