"""`kmeans` and `pca`: structure in rows of numbers."""
