"""A picture of the collection.

`making` builds a `Map`, which is plain data, from `layout`, `regions` and `palette`. `page` and
`picture` draw one, and ``viewer/`` is the page's canvas, which the web app serves too.
"""
