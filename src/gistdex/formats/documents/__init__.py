"""The formats in which a file is a document.

Each has a module here, which is imported when first needed. Its function ``documents(file, id)``
yields the file's document, and then any attachments.
"""
