// Package web plays the publishers of programs and images, and their mirrors.
// A registry that is only read from is a set of files at known URLs, so one
// server does both jobs, and one log and one set of faults cover both.
package web

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
)

// A Catalog is a set of files by URL.
type Catalog map[string]File

// A File is something to serve.
type File struct {
	Path   string
	SHA256 string
	// MediaType is set for the manifests of images.
	MediaType string
}

// NewFile describes the file at path.
func NewFile(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return File{Path: path, SHA256: hex.EncodeToString(sum.Sum(nil))}, err
}
