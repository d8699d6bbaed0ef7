"""`gan`: a generator and a discriminator that train against each other."""
