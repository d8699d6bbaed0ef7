"""What the methods that draw samples share: annealing, errors, and contrastive training."""
