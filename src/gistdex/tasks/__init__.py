"""Work built on an index: classifying, filtering, mapping, tuning and comparing."""
