from alembic import context

# The table has a name of its own, since Airflow may share the database.
context.configure(context.config.attributes["connection"], version_table="mcta_migrations")
context.run_migrations()
