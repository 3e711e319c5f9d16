# The package is the repository's root.
build:
  base-paths: [..]
