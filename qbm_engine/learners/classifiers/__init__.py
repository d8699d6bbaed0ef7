"""`kernel_svm` and `variational_classifier`: classes from the states of a feature map."""
