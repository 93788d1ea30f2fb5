"""`make bench`: the release build beside the Terraform provider for Google Cloud. See docs/performance.md."""
