package templates

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"keelson/test/armexpand"
	"keelson/test/fixture"
)

// scratch holds the program and the agents for all tests.
var scratch string

var soak = os.Getenv("KEELSON_SOAK") == "1"

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "keelson-templates-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// standInAgent keeps what it is given, and ends as it is told to.
const standInAgent = `#!/bin/sh
echo "agent $1 $2" >>"$RECORD/order"
cp "$3" "$RECORD/node.yaml"
ls -ln "$3" | cut -c-10 >"$RECORD/mode"
[ -z "${KEELSON_SECRETS:-}" ] || exit 99
exit "${AGENT_EXIT:-0}"
`

var build = sync.OnceValue(func() error {
	if out, err := exec.Command("go", "build", "-o", scratch+string(filepath.Separator), "keelson/cmd/keelson").CombinedOutput(); err != nil {
		return fmt.Errorf("building keelson: %w\n%s", err, out)
	}
	var err error
	for _, name := range []string{"agent", "agent-arm64", "agent.exe"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(scratch, name), []byte(standInAgent+"# "+name+"\n"), 0o700))
	}
	return err
})

// A run is one finished call of keelson.
type run struct {
	exit   int
	output string
}

func keelson(t *testing.T, args ...string) run {
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), filepath.Join(scratch, "keelson"), args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := build(); err != nil {
		return run{-1, err.Error()}
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return run{-1, err.Error()}
	}
	return run{cmd.ProcessState.ExitCode(), lineNumber.ReplaceAllString(output.String(), "")}
}

var lineNumber = regexp.MustCompile(` \(line \d+\)`)

// A cluster is a model on its way through keelson and ARM's engine.
type cluster struct {
	name  string
	model []byte
	// agentURL is an address that nothing dials, unless set.
	agentURL string
	// migrate allows `keelson migrate` where generate refuses the model as it is.
	migrate bool

	run
	dir string
	armexpand.Result
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, "out", name) }

func (c *cluster) pair() armexpand.Pair {
	return armexpand.Pair{Template: c.path("azuredeploy.json"), Parameters: c.path("azuredeploy.parameters.json")}
}

func (c *cluster) read(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(c.path(name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// generate runs keelson on each model, and leaves it to the caller to judge a refusal.
func generate(t *testing.T, clusters ...*cluster) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, c := range clusters {
		c.dir = t.TempDir()
		group.Go(func() error {
			model := filepath.Join(c.dir, "model.json")
			try := func() run {
				return keelson(t, "generate", "-m", model, "-o", c.path(""), "--agent-dir", scratch, "--agent-url", cmp.Or(c.agentURL, "https://agents.example/v1"))
			}
			if err := os.WriteFile(model, c.model, 0o600); err != nil {
				return err
			}
			if c.run = try(); c.exit == 2 && c.migrate && strings.Contains(c.output, "migrate") {
				old := model
				model = filepath.Join(c.dir, "migrated.json")
				if c.run = keelson(t, "migrate", "-m", old, "-o", model); c.exit == 0 {
					c.run = try()
				}
			}
			if c.exit != 0 && c.exit != 2 {
				return fmt.Errorf("%s: keelson ended with %d:\n%s", c.name, c.exit, c.output)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func expand(t *testing.T, o armexpand.Options, pairs ...armexpand.Pair) []armexpand.Result {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out ARM's engine")
	}
	results, err := armexpand.Run(t.Context(), o, pairs...)
	if errors.Is(err, armexpand.ErrUnavailable) {
		fixture.Skip(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	return results
}

// evaluate puts generated clusters through the engine, and then through the
// rules that every deployment must meet.
func evaluate(t *testing.T, o armexpand.Options, clusters ...*cluster) {
	t.Helper()
	var pairs []armexpand.Pair
	for _, c := range clusters {
		if c.exit != 0 {
			t.Fatalf("%s is refused:\n%s", c.name, c.output)
		}
		pairs = append(pairs, c.pair())
	}
	o.Types = o.Types || soak
	for i, result := range expand(t, o, pairs...) {
		c := clusters[i]
		if c.Result = result; result.Err() != nil {
			t.Errorf("%s fails in ARM's engine: %v", c.name, result.Err())
			continue
		}
		for _, fault := range audit(c) {
			t.Errorf("%s: %s", c.name, fault)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
}

// deploy generates and evaluates models that must all work.
func deploy(t *testing.T, clusters ...*cluster) {
	t.Helper()
	generate(t, clusters...)
	evaluate(t, armexpand.Options{}, clusters...)
}

// override changes values in the parameters file, as whoever deploys may.
func (c *cluster) override(t *testing.T, namesAndValues ...string) {
	t.Helper()
	file := parse(c.read(t, "azuredeploy.parameters.json"))
	for i := 0; i < len(namesAndValues); i += 2 {
		file.set("parameters."+namesAndValues[i], object{"value": namesAndValues[i+1]})
	}
	if err := os.WriteFile(c.path("azuredeploy.parameters.json"), file.json(), 0o600); err != nil {
		t.Fatal(err)
	}
}
