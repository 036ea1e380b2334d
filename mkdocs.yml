site_name: gistdex
site_description: Search that learns what your documents mean, from your documents.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - tutorial.md
  - Guides:
      - guide/sources.md
      - guide/queries.md
      - guide/words.md
      - guide/ranking.md
      - guide/tuning.md
      - guide/python.md
      - guide/agents.md
      - guide/web.md
      - guide/watches.md
      - guide/labels.md
      - guide/map.md
      - guide/models.md
      - guide/durability.md
      - guide/scaling.md
  - Reference: [commands.md, api.md, benchmarks.md, architecture.md]
  - The papers: [papers/nntr.md, papers/deep.md]
