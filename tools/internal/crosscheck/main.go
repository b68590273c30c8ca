// Command crosscheck type-checks the module for each GOOS/GOARCH that it is given. Compiling takes ten times as long.
package main

import (
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	for _, target := range os.Args[1:] {
		system, processor, _ := strings.Cut(target, "/")
		env := append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
		loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax, Env: env}, "./tools/cistern", "./sdk/go/...")
		if err != nil {
			log.Fatal(err)
		}
		if packages.PrintErrors(loaded) > 0 {
			log.Fatalf("the code would not compile for %s", target)
		}
	}
}
