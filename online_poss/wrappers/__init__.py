"""Models around models, and the quadruple through River's own."""
