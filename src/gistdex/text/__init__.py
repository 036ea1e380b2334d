"""From text to terms and passages."""
