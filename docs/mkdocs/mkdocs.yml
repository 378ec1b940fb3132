# `make docs` builds the manual into build/manual/. MkDocs wants this file outside the top of docs/.
site_name: evalsite
site_description: Run a public LLM leaderboard whose numbers can be checked.
docs_dir: ..
site_dir: ../../build/manual
exclude_docs: |
  /mkdocs/*
  !/mkdocs/manual.css
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [hooks.py]
extra_css: [mkdocs/manual.css]

theme:
  name: material
  font: false  # no request leaves the manual's own host
  icon:
    logo: material/podium
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      accent: teal
      toggle: {icon: material/weather-night, name: Use dark colours}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      accent: teal
      toggle: {icon: material/weather-sunny, name: Use light colours}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Home: index.md
  - Tutorial:
      - tutorial/first-board.md
  - Guides:
      - Running models:
          - guides/running.md
          - guides/apis.md
          - guides/local-models.md
          - guides/base-models.md
          - guides/reasoning.md
          - guides/cost.md
          - guides/failures.md
          - guides/sweeps.md
          - guides/clusters.md
      - Questions and grading:
          - guides/own-questions.md
          - guides/team-sheet.md
          - guides/updating-questions.md
          - guides/judges.md
          - guides/win-rates.md
          - guides/plugins.md
      - Moving results:
          - guides/importing.md
          - guides/exporting.md
          - guides/submissions.md
          - guides/merging.md
      - Publishing:
          - guides/site.md
          - guides/visibility.md
          - guides/releases.md
          - guides/publishing.md
          - guides/publishing-from-ci.md
          - guides/verifying.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/semantics.md
      - benchmarks/code.md
      - benchmarks/alignment.md
      - benchmarks/safety.md
      - benchmarks/factuality.md
      - Agents:
          - Overview: benchmarks/agents.md
          - Operating system: benchmarks/agents/os.md
          - Database: benchmarks/agents/db.md
          - Knowledge graph: benchmarks/agents/kg.md
          - Card game: benchmarks/agents/cards.md
          - Puzzles: benchmarks/agents/puzzles.md
          - Household: benchmarks/agents/household.md
          - Web shopping: benchmarks/agents/shop.md
          - Web browsing: benchmarks/agents/web.md
  - Reference:
      - reference/commands.md
      - reference/configuration.md
      - reference/providers.md
      - reference/file-formats.md
      - reference/python.md
      - reference/json.md
      - reference/database.md
      - reference/site-files.md
      - reference/compatibility.md
      - changelog.md
  - Explanation:
      - explanation/concepts.md
      - explanation/scores.md
      - explanation/reading-the-site.md
      - explanation/extraction.md
      - explanation/maths.md
      - explanation/factual-rules.md
      - explanation/checks.md
      - explanation/sandbox.md
      - explanation/reply-rendering.md
      - explanation/performance.md
  - Development:
      - development/contributing.md
      - development/architecture.md
      - development/testing.md
      - development/renderer.md
      - development/fuzzing.md
