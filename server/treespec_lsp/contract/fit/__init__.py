"""Says how a call, of which some parts may be unknown, fails to fit a program's inputs."""
