site_name: tailfactors
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            docstring_options: {warnings: false, returns_multiple_items: false, returns_named_value: false}
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            members_order: alphabetical
            filters: ["!^_"]
hooks: [docs/api.py]
exclude_docs: "*.py"
