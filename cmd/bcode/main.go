// Command bcode keeps coding agents and services alive under a supervisor tree.
package main

import (
	"os"

	"bcode/cmd/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
