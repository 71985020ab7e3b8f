"""Which torch releases, devices and platforms can load a model. Nothing here imports torch."""
