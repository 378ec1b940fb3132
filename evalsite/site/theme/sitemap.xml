<?xml version="1.0" encoding="UTF-8"?>
{#- Unlike MkDocs' own sitemap, this one has no build date. #}
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{%- for entry in pages %}
  {%- set address = (entry.page or entry).canonical_url %}
  {%- if address %}
  <url><loc>{{ address }}</loc></url>
  {%- endif %}
{%- endfor %}
</urlset>
