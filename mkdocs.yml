site_name: hitherto
site_description: Memory for long-lived LLM agents
strict: true
use_directory_urls: false  # So that the built site can be opened from disk.
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
watch: [README.md, examples, src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from another host. Pygments colours the code instead.
  navigation_depth: 3
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
      pygments_style: friendly
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks.py:PublicAttributes]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
            show_labels: false
            line_length: 88

nav:
  - Start here:
      - Overview: index.md
      - concepts.md
  - Guides:
      - guides/timer-agent.md
      - guides/assistant.md
      - guides/coding-agent.md
  - Remembering:
      - log.md
      - observations.md
      - things.md
      - series.md
      - documents.md
      - context.md
      - summaries.md
      - conversations.md
      - remarks.md
      - core.md
      - recall.md
      - embedders.md
      - spaces.md
      - forgetting.md
  - Learning:
      - learning.md
      - decisions.md
      - facts.md
      - lessons.md
      - consolidation.md
  - Integrations:
      - integrations/wrap.md
      - integrations/proxy.md
      - integrations/typescript.md
      - integrations/openai-agents.md
      - integrations/pydantic-ai.md
      - integrations/langchain.md
      - integrations/anthropic.md
      - tools.md
      - http.md
      - mcp.md
  - Running it:
      - commands.md
      - runner.md
      - inspector.md
      - import-export.md
      - export-format.md
      - operations.md
      - tracing.md
      - security.md
  - Python reference:
      - reference/memory.md
      - reference/threads.md
      - reference/results.md
      - reference/errors.md
      - reference/async.md
      - reference/models.md
      - reference/tools.md
      - reference/integrations.md
  - Benchmarks:
      - benchmarks/recall.md
      - benchmarks/prompts.md
      - benchmarks/context.md
      - benchmarks/learning.md
      - benchmarks/fleet.md
      - benchmarks/things.md
      - benchmarks/series.md
      - benchmarks/documents.md
      - benchmarks/proxy.md
      - benchmarks/import.md
      - benchmarks/growth.md
      - benchmarks/speed.md
      - benchmarks/load.md
  - Maintaining it:
      - architecture.md
      - writing-docs.md

not_in_nav: examples/
