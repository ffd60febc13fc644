//go:build windows

// Command standin takes the place of containerd, ctr, the kubelet, kube-proxy or diskpart under wine, by its
// file's name. It runs no container and routes no packet. It fails if a path in its flags is
// missing, and with the text of C:\standin\NAME.fail if there is such a file.
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

var flags = map[string]string{}

func main() {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	if name == "services" && os.Args[1] == "--hold" {
		hold(os.Args[2])
		return
	} else if name == "services" {
		describe(os.Args[1])
		return
	}
	folder, _ := os.Getwd()
	fmt.Fprintf(os.Stderr, "the stand-in for %s runs in %s\n", name, folder)
	if text, err := os.ReadFile(`C:\standin\` + name + ".fail"); err == nil {
		fmt.Fprintf(os.Stderr, "%s", text)
		os.Exit(1)
	}
	for _, arg := range os.Args[1:] {
		flag, value, _ := strings.Cut(arg, "=")
		if flags[flag] = value; strings.HasPrefix(value, `C:\`) && flag != "--kubeconfig" {
			must(os.Stat(value))
		}
	}
	switch name {
	case "containerd":
		containerd()
	case "ctr":
		importImage(os.Args[1:])
	case "diskpart":
		check(os.WriteFile(`C:\standin\diskpart`, must(io.ReadAll(os.Stdin)), 0o644))
	case "kubelet":
		go kubelet()
		healthy("127.0.0.1:10248")
	default:
		healthy("127.0.0.1:10256")
	}
}

func healthy(address string) {
	check(http.ListenAndServe(address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))) //nolint:gosec // on loopback
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
