package armexpand

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// A Request is a template, and where and with what it is deployed.
type Request struct {
	Template string `json:"template"`
	// Parameters are as under "parameters" in a parameters file.
	Parameters    json.RawMessage `json:"parameters,omitempty"`
	Location      string          `json:"location"`
	ResourceGroup string          `json:"resourceGroup"`
}

// An Engine stays up between templates, which saves seconds on all but the first.
type Engine struct {
	// Dir is where the engine makes a folder for its files: the temporary folder, unless set.
	Dir string
	// Progress, if set, receives the tool's messages as they come. The first run installs about 1 GB.
	Progress io.Writer
	// Start, if set, starts the engine's process in place of its own Start.
	Start func(*exec.Cmd) error

	mu       sync.Mutex
	scratch  string
	cmd      *exec.Cmd
	requests io.WriteCloser
	results  *json.Decoder
	messages bytes.Buffer
}

// Warm starts the engine, unless it is up. It does not wait until it can answer.
func (e *Engine) Warm() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.warm()
}

func (e *Engine) warm() (err error) {
	if e.cmd != nil {
		return nil
	}
	if e.scratch, err = os.MkdirTemp(e.Dir, "arm-expand-"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(e.scratch))
		}
	}()
	cmd, err := e.command(e.scratch)
	if err != nil {
		return err
	}
	requests, noInput := cmd.StdinPipe()
	results, noOutput := cmd.StdoutPipe()
	if err := errors.Join(noInput, noOutput); err != nil {
		return err
	}
	start := e.Start
	if start == nil {
		start = (*exec.Cmd).Start
	}
	if err := start(cmd); err != nil {
		return err
	}
	e.cmd, e.requests, e.results = cmd, requests, json.NewDecoder(results)
	return nil
}

func (e *Engine) command(dir string) (*exec.Cmd, error) {
	script, err := unpack(dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("bash", script, "--serve")
	e.messages.Reset()
	cmd.Env, cmd.Stderr = append(os.Environ(), "TMPDIR="+dir), &e.messages
	if e.Progress != nil {
		cmd.Stderr = io.MultiWriter(&e.messages, e.Progress)
	}
	return cmd, nil
}

// Expand evaluates a template. One that fails is no error of Expand's: see Result.Err.
func (e *Engine) Expand(request Request) (result Result, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.warm(); err != nil {
		return result, err
	}
	if err = json.NewEncoder(e.requests).Encode(request); err == nil {
		err = e.results.Decode(&result)
	}
	if err == nil {
		return result, nil
	}
	err = errors.Join(err, e.stop())
	if unavailable := checkAvailable(e.messages.String()); unavailable != nil {
		return result, unavailable
	}
	return result, fmt.Errorf("arm-expand: %w: %s", err, &e.messages)
}

// Close ends the engine, and removes its files.
func (e *Engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stop()
}

func (e *Engine) stop() error {
	cmd := e.cmd
	if cmd == nil {
		return nil
	}
	e.cmd = nil
	return errors.Join(e.requests.Close(), cmd.Wait(), os.RemoveAll(e.scratch))
}

// unpack writes the script into a folder, and returns its path.
func unpack(dir string) (string, error) {
	if _, err := exec.LookPath("bash"); err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return filepath.Join(dir, "arm-expand"), os.CopyFS(dir, tool)
}
