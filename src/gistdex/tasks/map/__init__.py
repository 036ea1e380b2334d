"""A picture of the collection.

`build` makes a `Map`, which is plain data, from a `projection` and a `palette`. `map` and `picture`
save one, and ``viewer/`` is the page's canvas, which the web app serves too.
"""
