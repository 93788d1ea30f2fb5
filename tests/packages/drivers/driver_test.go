// Runs the project in the working directory without a language host. It is built as the example's test program,
// which is the one way to call into a main package. Usage: driver up|preview|destroy
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
)

func TestMain(*testing.M) {
	if err := drive(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func drive(ctx context.Context, verb string) error {
	stack, err := auto.SelectStackInlineSource(ctx, "dev", "web", program, auto.WorkDir("."))
	if err != nil {
		return err
	}
	switch verb {
	case "up":
		_, err = stack.Up(ctx, optup.ProgressStreams(os.Stdout))
	case "preview":
		_, err = stack.Preview(ctx, optpreview.ProgressStreams(os.Stdout), optpreview.Diff(), optpreview.ExpectNoChanges())
	case "destroy":
		_, err = stack.Destroy(ctx, optdestroy.ProgressStreams(os.Stdout))
	default:
		err = fmt.Errorf("unknown verb %s", verb)
	}
	return err
}
