// Command suite runs go test with its own arguments, the lab's packages beside the
// others, and ends by naming each test that was skipped or failed, and why. Plain
// go test shows that only among every other line.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// event is one line of go test -json.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

type tally struct {
	mu             sync.Mutex
	passed, failed int
	skipped        []string
	failures       []string
	failing        map[string]bool     // packages in which a test has failed
	output         map[string][]string // by package and test, until it ends
}

func newTally() *tally {
	return &tally{failing: map[string]bool{}, output: map[string][]string{}}
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "suite:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	first := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "./") })
	if first < 0 {
		return errors.New("usage: suite [FLAGS OF GO TEST] ./PACKAGES")
	}
	labs, others, err := split(args[first:])
	if err != nil {
		return err
	}
	// One package at a time, as a machine runs one lab. The linter has run vet.
	test := append([]string{"go", "test", "-json", "-count=1", "-p=1", "-vet=off"}, args[:first]...)
	politely := test
	if _, err := exec.LookPath("nice"); err == nil {
		politely = append([]string{"nice", "-n", "5"}, test...)
	}

	// The first lab compiles its programs, and needs every core. Later ones mostly
	// wait, which leaves room for the other packages.
	t, rest := newTally(), min(1, len(labs))
	err = t.run(test, labs[:rest])
	beside := make(chan error)
	go func() { beside <- t.run(politely, others) }()
	err = errors.Join(err, t.run(test, labs[rest:]), <-beside)

	for _, line := range t.skipped {
		fmt.Println("skipped", line)
	}
	for _, lines := range t.failures {
		fmt.Println("failed", lines)
	}
	fmt.Printf("%d passed, %d failed, %d skipped\n", t.passed, t.failed, len(t.skipped))
	return err
}

// split parts the packages whose tests can start a lab from the others.
func split(patterns []string) (labs, others []string, err error) {
	list := exec.Command("go", append([]string{"list", `-f={{.ImportPath}} {{join .TestImports " "}} {{join .XTestImports " "}}`}, patterns...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	for line := range strings.Lines(string(out)) {
		if words := strings.Fields(line); slices.Contains(words[1:], "keelson/test/lab/labtest") {
			labs = append(labs, words[0])
		} else {
			others = append(others, words[0])
		}
	}
	return labs, others, err
}

// run tests packages, and counts the outcomes.
func (t *tally) run(test, packages []string) error {
	if len(packages) == 0 {
		return nil
	}
	command := exec.Command(test[0], slices.Concat(test[1:], packages)...)
	command.Stderr = os.Stderr
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	for decoder := json.NewDecoder(stdout); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return command.Wait()
		} else if err != nil {
			return errors.Join(err, command.Process.Kill())
		}
		t.add(e)
	}
}

func (t *tally) add(e event) {
	const slow = 10 // seconds
	t.mu.Lock()
	defer t.mu.Unlock()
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
		// A package counts only if no test of its own explains its failure.
		if e.Test != "" || !t.failing[e.Package] {
			t.failed++
			t.failures = append(t.failures, key+lastWords(t.output[key]))
		}
		t.failing[e.Package] = true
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

// logged matches the first line of what a test logs, and not the logs of nodes that it may go on to quote.
var logged = regexp.MustCompile(`(?m)^    \w+\.go:\d+: (.*)`)

// reason is the last thing that a skipped test logged.
func reason(lines []string) string {
	if entries := logged.FindAllStringSubmatch(strings.Join(lines, ""), -1); entries != nil {
		return entries[len(entries)-1][1]
	}
	return "no reason given"
}

// lastWords are the first lines of a failed test's last entries. Its cause is often followed by pages of evidence.
func lastWords(lines []string) (words string) {
	const most = 6
	entries := logged.FindAllString(strings.Join(lines, ""), -1)
	for _, entry := range entries[max(0, len(entries)-most):] {
		words += fmt.Sprintf("\n%.400s", entry)
	}
	return words
}
