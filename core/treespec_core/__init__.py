"""The pytree engine."""
