"""The files that PyTorch's exporters and compilers write."""
