"""Training, calibrating and applying a network."""
