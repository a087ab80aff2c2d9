"""Tables whose rows each have inputs and flags of their own."""
