package resource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/plan"
)

// A Module is loaded, or built into the kernel.
type Module struct{ Name string }

// Spec implements plan.Resource.
func (m Module) Spec() plan.Spec { return plan.Spec{Name: "module " + m.Name, Effect: plan.OnSystem} }

// Observe implements plan.Resource.
func (m Module) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	if env.Exists("/sys/module/" + m.Name) {
		return nil, nil
	}
	// A built-in module shows in /sys only if it has parameters.
	release, _ := env.ReadFile("/proc/sys/kernel/osrelease")
	builtIn, _ := env.ReadFile("/lib/modules/" + strings.TrimSpace(string(release)) + "/modules.builtin")
	if bytes.Contains(builtIn, []byte("/"+m.Name+".ko\n")) {
		return nil, nil
	}
	return &plan.Change{Summary: "load", Apply: func(ctx context.Context) error {
		_, err := env.Run(ctx, "/usr/sbin/modprobe", m.Name)
		return failure.ModuleFailed.Wrap(err)
	}}, nil
}

// A Sysctl is a setting of the running kernel.
type Sysctl struct{ Name, Value string }

// Spec implements plan.Resource.
func (s Sysctl) Spec() plan.Spec { return plan.Spec{Name: "sysctl " + s.Name, Effect: plan.OnSystem} }

// Observe implements plan.Resource.
func (s Sysctl) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	file := "/proc/sys/" + strings.ReplaceAll(s.Name, ".", "/")
	current, err := env.ReadFile(file)
	if err != nil {
		return nil, failure.SysctlFailed.Wrap(err)
	}
	if spaced(string(current)) == spaced(s.Value) {
		return nil, nil
	}
	summary := "set to " + s.Value
	if current != nil {
		summary += " from " + spaced(string(current))
	}
	return &plan.Change{Summary: summary, Apply: func(context.Context) error {
		f, err := os.OpenFile(env.Path(file), os.O_WRONLY|os.O_TRUNC, 0)
		if err == nil {
			_, err = f.WriteString(s.Value)
			err = errors.Join(err, f.Close())
		}
		if host.IsMissing(err) {
			return failure.SysctlFailed.New("this kernel has no setting %s", s.Name)
		} else if err != nil {
			// Not wrapped: a read-only /proc/sys is not a read-only disk.
			return failure.SysctlFailed.New("%s = %s: %s", s.Name, strconv.Quote(s.Value), err.Error())
		}
		return nil
	}}, nil
}

// spaced evens out white space: the kernel prints a list with tabs.
func spaced(value string) string { return strings.Join(strings.Fields(value), " ") }

// NoSwap has all swap switched off.
type NoSwap struct{ Swapoff string }

// Spec implements plan.Resource.
func (NoSwap) Spec() plan.Spec { return plan.Spec{Name: "swap", Effect: plan.OnSystem} }

// Observe implements plan.Resource.
func (s NoSwap) Observe(_ context.Context, env plan.Env) (*plan.Change, error) {
	table, err := env.ReadFile("/proc/swaps")
	_, rows, _ := strings.Cut(string(table), "\n")
	if err != nil || spaced(rows) == "" {
		return nil, err
	}
	return &plan.Change{Summary: fmt.Sprintf("switch off %s", strings.Fields(rows)[0]), Apply: func(ctx context.Context) error {
		_, err := env.Run(ctx, s.Swapoff, "-a")
		return failure.SwapOn.Wrap(err)
	}}, nil
}
