"""Says what an error in a log means, and what to change in this project."""
