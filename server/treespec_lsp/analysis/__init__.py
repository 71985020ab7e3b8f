"""What the command and the editor both decide: diagnostics, fixes and conversions."""
