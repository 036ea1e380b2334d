"""The classifier behind `classify`: it learns from the unlabelled documents first.

`space` turns a document into words and topics, `training` fits and cross-validates a linear SVM on
them, `reweighting` corrects for lopsided labels, `trained` turns margins into probabilities,
and `active_learning` picks the documents to label next.
"""
