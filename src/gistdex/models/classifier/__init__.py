"""The classifier behind `classify`: it learns from the unlabelled documents first.

`space` turns a document into words and topics, `training` fits and cross-validates a linear SVM on
them, `calibration` turns its margins into probabilities, and `choosing` picks what to label next.
"""
