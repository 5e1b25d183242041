"""What every other package stands on: errors, argument checks, files and running."""
