"""A picture of the collection.

`build` makes a `Map`, which is plain data, from `layout`, `regions` and `palette`. `page` and
`picture` draw one, and ``viewer/`` is the page's canvas, which the web app serves too.
"""
