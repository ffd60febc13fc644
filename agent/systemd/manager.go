// Package systemd starts units and asks about them, over D-Bus.
package systemd

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"keelson/agent/failure"
	"keelson/agent/host"
)

// A Manager talks to systemd. Its zero value connects on first use.
type Manager struct {
	mu   sync.Mutex
	conn *dbus.Conn
}

func (m *Manager) connect(ctx context.Context) (*dbus.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		// The system bus if it is up, or else systemd's own socket.
		conn, err := dbus.NewWithContext(context.WithoutCancel(ctx))
		if err != nil {
			return nil, failure.UnitFailed.New("connect to systemd: %w", err)
		}
		m.conn = conn
	}
	return m.conn, nil
}

// State is what systemd says of a unit.
type State struct {
	// Active is set when the unit has started and not stopped since.
	Active bool
	// Crashed is set when it has failed, or waits to be started again.
	Crashed bool
	// Stale is set when its file is newer than what systemd has read.
	Stale bool
}

// State asks about a unit.
func (m *Manager) State(ctx context.Context, unit string) (State, error) {
	conn, err := m.connect(ctx)
	if err != nil {
		return State{}, err
	}
	properties, err := conn.GetUnitPropertiesContext(ctx, unit)
	if err != nil {
		return State{}, failure.UnitFailed.New("ask systemd about %s: %w", unit, err)
	}
	return State{
		Active:  properties["ActiveState"] == "active",
		Crashed: properties["ActiveState"] == "failed" || properties["SubState"] == "auto-restart",
		Stale:   properties["NeedDaemonReload"] == true || properties["LoadState"] != "loaded",
	}, nil
}

// Start starts a unit, or with restart set starts it afresh, and waits until it
// has started. It reports whether the unit did.
func (m *Manager) Start(ctx context.Context, unit string, restart bool) (bool, error) {
	state, err := m.State(ctx, unit)
	if err != nil {
		return false, err
	}
	if state.Stale {
		if err := m.conn.ReloadContext(ctx); err != nil {
			return false, failure.UnitFailed.New("make systemd read %s: %w", unit, err)
		}
	}
	start := m.conn.StartUnitContext
	if restart || state.Crashed {
		start = m.conn.RestartUnitContext
	}
	return finish(ctx, unit, start)
}

// Stop stops a unit, and waits until it has.
func (m *Manager) Stop(ctx context.Context, unit string) error {
	conn, err := m.connect(ctx)
	if err == nil {
		_, err = finish(ctx, unit, conn.StopUnitContext)
	}
	return err
}

func finish(ctx context.Context, unit string, job func(context.Context, string, string, chan<- string) (int, error)) (bool, error) {
	result := make(chan string, 1)
	if _, err := job(ctx, unit, "replace", result); err != nil {
		return false, failure.UnitFailed.New("%s: %w", unit, err)
	}
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case outcome := <-result:
		return outcome == "done", nil
	}
}

// Running reports whether a unit runs, without a socket: systemd keeps a link for
// each unit that does.
func Running(h *host.Host, unit string) bool {
	return h.Exists("/run/systemd/units/invocation:" + unit)
}

// LastError returns the line of a unit's log since a time that best says why it stopped.
func LastError(ctx context.Context, h *host.Host, unit string, since time.Time) string {
	const journalctl = "/usr/bin/journalctl"
	_, _ = h.Run(ctx, journalctl, "--sync") // its last lines may still be on their way
	// Some programs follow the reason with hundreds of lines of usage.
	log, err := h.Run(ctx, journalctl, "--unit="+unit, "--output=cat", "--lines=1000", fmt.Sprintf("--since=@%d", since.Unix()))
	if err != nil {
		return "its log could not be read: " + err.Error()
	}
	return host.LastError(log)
}
