// Package lab boots real Kubernetes clusters on one Linux machine, from what
// `keelson generate` writes, and plays Azure and the publishers around them.
// docs/lab.md describes it; tests begin with package labtest.
package lab

import (
	"errors"
	"os"
	"path/filepath"
)

// Checkout returns the top of Keelson's source, which the lab builds programs
// from. It is above this program, or else above the working folder.
func Checkout() (string, error) {
	program, _ := os.Executable()
	working, _ := os.Getwd()
	for _, dir := range []string{program, working} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "test", "programs", "etcd", "go.mod")); err == nil {
				return dir, nil
			}
		}
	}
	return "", errors.New("the lab needs Keelson's source: run it from a checkout")
}
