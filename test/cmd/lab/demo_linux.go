package main

import (
	"context"
	"fmt"
	"os"
	"strings"
)

const lookAround = `The cluster stays up. To look around:

  LAB hosts
  LAB kubectl get pods --all-namespaces
  LAB exec master                             # a shell on the master
  LAB exec master agent provision --dry-run   # nothing left to change

To take it down:

  LAB down
`

// showCluster is the part of the demo that needs root.
func showCluster(ctx context.Context, dir string) error {
	heading("Booting a master and a worker, and running the agent on both")
	l, err := up(ctx, dir, bootLight)
	if err != nil {
		return err
	}
	defer l.Close()

	heading("Both nodes are Ready")
	if err := show(ctx, "lab", "kubectl", "get", "nodes"); err != nil {
		return err
	}
	heading("A pod on the worker calls a Service on the master, by name")
	if err := l.Check(ctx); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	heading("It works")
	fmt.Print(strings.ReplaceAll(lookAround, "LAB", near(self)))
	return nil
}
