"""The models that `gist` is compared with, and the code that only they share."""
