"""What our estimators share."""
