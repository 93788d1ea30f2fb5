// Sdkgen writes the source of an SDK with Pulumi's own generators. Unlike `pulumi package gen-sdk`, it needs no
// language host.
//
// Usage: sdkgen [-go-module PATH] SCHEMA nodejs|python|go FOLDER
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

const tool = "sdkgen"

func main() {
	log.SetFlags(0)
	goModule := flag.String("go-module", "", "the path at which the Go module will be published")
	flag.Parse()
	if flag.NArg() != 3 {
		log.Fatal("usage: sdkgen [-go-module PATH] SCHEMA nodejs|python|go FOLDER")
	}
	pkg, err := load(flag.Arg(0))
	if err != nil {
		log.Fatalf("reading %s: %v", flag.Arg(0), err)
	}
	files, err := generate(pkg, flag.Arg(1), *goModule)
	if err != nil {
		log.Fatalf("generating the SDK: %v", err)
	}
	if err := write(files, flag.Arg(2)); err != nil {
		log.Fatalf("writing the SDK: %v", err)
	}
}

func load(path string) (*schema.Package, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var spec schema.PackageSpec
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	pkg, problems, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	if err == nil && problems.HasErrors() {
		return nil, problems
	}
	return pkg, err
}

func generate(pkg *schema.Package, language, goModule string) (map[string][]byte, error) {
	switch language {
	case "nodejs":
		return nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
	case "python":
		return python.GeneratePackage(tool, pkg, nil, nil)
	case "go":
		if err := pkg.ImportLanguages(map[string]schema.Language{"go": golang.Importer}); err != nil {
			return nil, err
		}
		if goModule != "" {
			settings, _ := pkg.Language["go"].(golang.GoPackageInfo)
			settings.ImportBasePath = goModule + "/" + pkg.Name
			pkg.Language["go"] = settings
		}
		return golang.GeneratePackage(tool, pkg, nil)
	}
	return nil, fmt.Errorf("there is no generator for %q", language)
}

func write(files map[string][]byte, folder string) error {
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
