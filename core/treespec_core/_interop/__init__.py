"""The registrations and live specs of torch, JAX and optree. None is imported until it is named."""
