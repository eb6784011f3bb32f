"""A regular package, so that one of this name which a dependency installs cannot hide it."""
