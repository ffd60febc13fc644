// Package systemd starts units and asks about them, over D-Bus.
package systemd

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	godbus "github.com/godbus/dbus/v5"

	"keelson/agent/failure"
	"keelson/agent/host"
	"keelson/agent/wait"
)

// A Manager talks to systemd. Its zero value connects on first use.
type Manager struct {
	mu   sync.Mutex
	conn *dbus.Conn
}

func (m *Manager) connect(ctx context.Context) (*dbus.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil || !m.conn.Connected() {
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
	// Starting is set while it has yet to say that it is ready.
	Starting bool
	// HasRun is set if it has been active since the boot. It was last started at Began, and last became active at Ready.
	HasRun       bool
	Began, Ready time.Time
}

// State asks about a unit.
func (m *Manager) State(ctx context.Context, unit string) (State, error) {
	var properties map[string]any
	if err := m.call(ctx, "ask systemd about "+unit, func(conn *dbus.Conn) (err error) {
		properties, err = conn.GetUnitPropertiesContext(ctx, unit)
		return err
	}); err != nil {
		return State{}, err
	}
	began, _ := properties["InactiveExitTimestamp"].(uint64)
	activated, _ := properties["ActiveEnterTimestamp"].(uint64)
	return State{
		Starting: properties["ActiveState"] == "activating", HasRun: activated > 0, Ready: time.UnixMicro(int64(activated)), Began: time.UnixMicro(int64(began)),
		Active:  properties["ActiveState"] == "active",
		Crashed: properties["ActiveState"] == "failed" || properties["SubState"] == "auto-restart",
		Stale:   properties["NeedDaemonReload"] == true || properties["LoadState"] != "loaded",
	}, nil
}

// absence is how long systemd may be away from the bus, as when it is upgraded or
// reconnects. Its own patience with the bus is 90 seconds.
const absence = 3 * time.Minute

// away lists the bus's answers for a program that has left it.
var away = []string{"NoReply", "ServiceUnknown", "NameHasNoOwner", "TimedOut"}

// call tries again while systemd is away. Each of the agent's calls may be made twice.
func (m *Manager) call(ctx context.Context, what string, try func(*dbus.Conn) error) error {
	began := time.Now()
	return wait.Brisk.Until(ctx, func() error {
		conn, err := m.connect(ctx)
		if err != nil {
			return err
		}
		if err = try(conn); err == nil {
			return nil
		}
		refusal, _ := errors.AsType[godbus.Error](err)
		lost := !conn.Connected() || slices.Contains(away, strings.TrimPrefix(refusal.Name, "org.freedesktop.DBus.Error."))
		if err = failure.UnitFailed.New("%s: %w", what, err); lost && time.Since(began) < absence {
			return wait.Transient(err)
		}
		return err
	})
}

// Restarts returns how often systemd has started a service again since somebody last started it.
func (m *Manager) Restarts(ctx context.Context, unit string) uint32 {
	return m.number(ctx, unit, "NRestarts")
}

// Process returns the id of a service's main process, or 0 if it has none.
func (m *Manager) Process(ctx context.Context, unit string) uint32 {
	return m.number(ctx, unit, "MainPID")
}

func (m *Manager) number(ctx context.Context, unit, name string) uint32 {
	conn, err := m.connect(ctx)
	if err != nil {
		return 0
	}
	property, err := conn.GetServicePropertyContext(ctx, unit, name)
	if err != nil {
		return 0 // it is not a service
	}
	number, _ := property.Value.Value().(uint32)
	return number
}

// Wants returns the units that systemd starts with one.
func (m *Manager) Wants(ctx context.Context, unit string) (wanted []string, _ error) {
	err := m.call(ctx, "ask systemd about "+unit, func(conn *dbus.Conn) error {
		property, err := conn.GetUnitPropertyContext(ctx, unit, "Wants")
		if err != nil {
			return err
		}
		return property.Value.Store(&wanted)
	})
	return wanted, err
}

// Reload makes systemd read its units' files again.
func (m *Manager) Reload(ctx context.Context) error {
	return m.call(ctx, "make systemd read its units", func(conn *dbus.Conn) error { return conn.ReloadContext(ctx) })
}

// Start starts a unit, or with restart set starts it afresh, and waits until it
// has started. It reports whether the unit did.
func (m *Manager) Start(ctx context.Context, unit string, restart bool) (bool, error) {
	state, err := m.State(ctx, unit)
	if err != nil {
		return false, err
	}
	if state.Stale {
		if err := m.Reload(ctx); err != nil {
			return false, err
		}
	}
	start := (*dbus.Conn).StartUnitContext
	if restart || state.Crashed {
		start = (*dbus.Conn).RestartUnitContext
	}
	return m.finish(ctx, unit, start)
}

// Stop stops a unit, and waits until it has.
func (m *Manager) Stop(ctx context.Context, unit string) error {
	_, err := m.finish(ctx, unit, (*dbus.Conn).StopUnitContext)
	return err
}

func (m *Manager) finish(ctx context.Context, unit string, job func(*dbus.Conn, context.Context, string, string, chan<- string) (int, error)) (bool, error) {
	result := make(chan string, 1)
	if err := m.call(ctx, unit, func(conn *dbus.Conn) error {
		_, err := job(conn, ctx, unit, "replace", result)
		return err
	}); err != nil {
		return false, err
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
