"""What `kmeans` and `pca` share: rows of numbers, and models made of vectors among those rows."""
