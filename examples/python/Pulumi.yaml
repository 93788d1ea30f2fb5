name: web
runtime:
  name: python
  options:
    virtualenv: venv
description: Three web servers from their own template, repaired when their health check fails.
