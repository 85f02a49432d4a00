#!/bin/sh
# psql, with the password from the stack's secret. It stops at the first error.
PGPASSWORD=$(cat /run/secrets/db_password) exec psql --set=ON_ERROR_STOP=1 "$@"
