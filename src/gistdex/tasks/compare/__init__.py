"""Models side by side on one collection. `exams` sets the questions, and `trials` runs a model."""
