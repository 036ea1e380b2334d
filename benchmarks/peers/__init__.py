"""The systems that gistdex is measured against. None is a dependency of the product."""
