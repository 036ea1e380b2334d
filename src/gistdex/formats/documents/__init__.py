"""The formats in which a file is a document, or a list of them.

`gistdex.formats.detection` names the reader of each, and imports it when it is first needed. Given
a file and its id, a reader yields the file's documents and then any attachments. Whatever it or its
library raises is reported as a damaged file.
"""
