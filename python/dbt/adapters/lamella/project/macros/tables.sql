{# A model's settings, which have dbt-clickhouse's names, as the clauses of its CREATE TABLE. #}
{% macro lamella_table_clauses() -%}
  ENGINE = {{ config.get('engine') or 'MergeTree' }}
  {%- for clause, names in [
    ('PARTITION BY', ['partition_by', 'partitioned_by']),
    ('ORDER BY', ['order_by', 'sorted_by', 'sort_by']),
    ('PRIMARY KEY', ['primary_key']),
  ] %}
    {%- set keys = [] %}
    {%- for name in names if config.get(name) %}{% do keys.append(config.get(name)) %}{% endfor %}
    {%- if keys %} {{ clause }} {{ lamella_key(keys[0]) }}{% endif %}
  {%- endfor %}
  {%- if config.get('ttl') %} TTL {{ config.get('ttl') }}{% endif %}
  {%- for name, value in (config.get('settings') or {}).items() %}
    {{ 'SETTINGS' if loop.first else ',' }} {{ name }} =
    {{ "'" ~ dbt.escape_single_quotes(value) ~ "'" if value is string else value | lower }}
  {%- endfor %}
{%- endmacro %}

{% macro lamella_key(key) -%}
  {%- set text = key | trim if key is string else key | join(', ') -%}
  {{ text if key is string and (text.startswith('(') or text == 'tuple()') else '(' ~ text ~ ')' }}
{%- endmacro %}

{% macro lamella__create_table_as(temporary, relation, compiled_code, language='sql', partitioned_by=none,
                                  sorted_by=none, table_options=none) -%}
  {%- if temporary or relation.database != target.database -%}
    {{ duckdb__create_table_as(temporary, relation, compiled_code, language, partitioned_by, sorted_by, table_options) }}
  {%- else -%}
    {%- set clauses = lamella_table_clauses().split('\n') | map('trim') | join(' ') -%}
    {{ duckdb__create_table_as(false, relation, compiled_code, language, table_options=clauses) }}
  {%- endif -%}
{%- endmacro %}
