name: web
runtime:
  name: java
  options:
    binary: target/web.jar # built by `mvn package`
description: Three web servers from their own template, repaired when their health check fails.
