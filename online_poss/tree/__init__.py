"""The Π-trees: a classifier, a regressor and a forest, on one builder."""
