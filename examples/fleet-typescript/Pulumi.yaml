name: web
runtime: nodejs
description: Three regions that get each release in two waves, and are all rolled back if it fails in one.
