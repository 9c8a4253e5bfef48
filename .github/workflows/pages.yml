# Publishes the book. In the repository's settings, set Pages' source to "GitHub Actions" first.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - id: site
        uses: actions/configure-pages@v5
      - name: Tell the downloads where the site is, unless _config.yml already does
        env:
          ADDRESS: ${{ steps.site.outputs.base_url }}
        run: |
          sed -i "s|baseurl: \"\"|baseurl: $ADDRESS/|" _config.yml
      - name: Execute and build the book
        run: python tasks.py book
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
