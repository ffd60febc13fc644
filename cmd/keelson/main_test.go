package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"keelson": main}) }

// TestCommands runs the program as a user does. Each script starts with the
// examples and the old saved models beside it, and $KEY is an SSH key.
func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("KEY", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f")
			old, _ := filepath.Glob("testdata/*.json")
			for _, name := range old {
				content, err := os.ReadFile(name)
				if err == nil {
					err = os.WriteFile(filepath.Join(env.WorkDir, filepath.Base(name)), content, 0o600)
				}
				if err != nil {
					return err
				}
			}
			return os.CopyFS(env.WorkDir, os.DirFS("../../examples"))
		},
	})
}

func TestExitCodes(t *testing.T) {
	for want, commands := range map[int][][]string{
		0:         {{"version"}, {"--version"}, {"schema"}, {"validate", "--debug", "../../examples/minimal.json"}},
		exitUsage: {{"generat"}, {"generate"}, {"generate", "--nonsense"}, {"validate", "-m", "missing.json"}, {"diff", "one"}},
	} {
		for _, args := range commands {
			if got := run(args, io.Discard, io.Discard); got != want {
				t.Errorf("keelson %v exits %d, want %d", args, got, want)
			}
		}
	}
}
