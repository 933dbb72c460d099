"""The covariance tree, and patch priors built on it."""
