"""The stages as scikit-learn estimators, and the training that joins them."""
