//go:build pins

// The Go example is tested with this module's versions. The import keeps those that only its driver needs in go.mod.
package pins

import _ "github.com/pulumi/pulumi/sdk/v3/go/auto"
