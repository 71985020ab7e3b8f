"""The disk: paths, stamps, walks, safe writes, progress, and the files that the package ships."""
