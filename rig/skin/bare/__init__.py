"""Finding the joints and the weights of a hand that is only a mesh."""
