package apimodel

import _ "embed" // for the schema

// Schema is the model's JSON Schema. Its descriptions are this package's
// comments, which a program cannot read at run time, so it is generated:
//
//	go test ./cmd/keelson/internal/reference -update
//
//go:embed schema.json
var Schema string
