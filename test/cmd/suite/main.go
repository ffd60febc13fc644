// Command suite runs go test with its own arguments, and ends by naming each test
// that was skipped and why. Plain go test shows that only among every other line.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// event is one line of go test -json.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

type tally struct {
	passed, failed int
	skipped        []string
	output         map[string][]string // by package and test, until it ends
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "suite:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	// One package at a time: a lab needs the machine to itself.
	command := exec.Command("go", append([]string{"test", "-json", "-count=1", "-p=1"}, args...)...)
	command.Stderr = os.Stderr
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	t := tally{output: map[string][]string{}}
	for decoder := json.NewDecoder(stdout); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return errors.Join(err, command.Process.Kill())
		}
		t.add(e)
	}
	for _, line := range t.skipped {
		fmt.Println("skipped", line)
	}
	fmt.Printf("%d passed, %d failed, %d skipped\n", t.passed, t.failed, len(t.skipped))
	return command.Wait()
}

func (t *tally) add(e event) {
	const slow = 10 // seconds
	key := e.Package + " " + e.Test
	switch e.Action {
	case "build-output", "output":
		if e.Test != "" {
			t.output[key] = append(t.output[key], e.Output)
		} else if e.Output != "PASS\n" && !strings.HasPrefix(e.Output, "?") {
			fmt.Print(e.Output)
		}
		return
	case "pass":
		if e.Test != "" {
			t.passed++
		}
		if e.Test != "" && e.Elapsed > slow {
			fmt.Printf("    %s (%.0fs)\n", e.Test, e.Elapsed)
		}
	case "fail":
		t.failed++
		for name, lines := range t.output {
			// When a package fails, what is left is of tests that a panic or a timeout cut short.
			if name == key || e.Test == "" && strings.HasPrefix(name, key) {
				fmt.Print(strings.Join(lines, ""))
			}
		}
	case "skip":
		if e.Test != "" {
			t.skipped = append(t.skipped, key+": "+reason(t.output[key]))
		}
	default:
		return
	}
	delete(t.output, key)
}

// reason is the last thing that a skipped test logged.
func reason(lines []string) string {
	for _, line := range slices.Backward(lines) {
		if _, message, logged := strings.Cut(line, ".go:"); logged {
			return strings.TrimSpace(strings.TrimLeft(message, "0123456789:"))
		}
	}
	return "no reason given"
}
