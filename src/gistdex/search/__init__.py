"""From a plan to a page of hits."""
