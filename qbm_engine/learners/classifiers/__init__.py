"""What `kernel_svm` and `variational_classifier` share: feature maps, scaling, the baseline and results."""
