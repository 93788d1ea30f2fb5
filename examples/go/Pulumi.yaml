name: web
runtime: go
description: Three web servers from their own template, repaired when their health check fails.
