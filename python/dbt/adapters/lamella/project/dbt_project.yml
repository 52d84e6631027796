name: dbt_lamella
version: "1.0"
config-version: 2
macro-paths: ["macros"]
