//go:build linux

package resident

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrNoLab says that there is nothing to connect to.
var ErrNoLab = errors.New("no lab is up; `lab up DIR` or `make demo` starts one")

// A Client is a connection to the resident.
type Client struct {
	Status
	// PID is the server's, as this process sees it.
	PID int
	rpc *rpc.Client
}

// Connect reaches the lab that is up.
func Connect(ctx context.Context) (*Client, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketPath})
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNoLab
	} else if err != nil {
		return nil, err
	}
	c := &Client{rpc: rpc.NewClient(conn)}
	if c.PID, err = peer(conn); err == nil {
		c.Status, err = GetStatus.Call(ctx, c, None{})
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func peer(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var credentials *unix.Ucred
	closed := raw.Control(func(fd uintptr) { credentials, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(closed, err); err != nil {
		return 0, err
	}
	if credentials.Pid == 0 {
		return 0, errors.New("the lab was started from another pid namespace")
	}
	return int(credentials.Pid), nil
}

// Close ends the connection, and leaves the lab up.
func (c *Client) Close() error { return c.rpc.Close() }

// Fabric is the path of the network namespace that can reach every host.
func (c *Client) Fabric() string { return fmt.Sprintf("/proc/%d/ns/net", c.PID) }

// Internet is the path of the network namespace outside the VNET.
func (c *Client) Internet() string { return fmt.Sprintf("/proc/%d/fd/%d", c.PID, c.InternetFD) }

// Visitor is the path of the network namespace at layout.Network.Visitor.
func (c *Client) Visitor() string { return fmt.Sprintf("/proc/%d/fd/%d", c.PID, c.VisitorFD) }

// Command returns a command that runs in the resident's namespaces.
func (c *Client) Command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", append([]string{"--target", strconv.Itoa(c.PID), "--mount", "--pid", "--net", "--"}, args...)...)
}

// A Method of the resident takes an In and gives an Out.
type Method[In, Out any] string

// Call calls the method. The resident finishes its work even if ctx ends.
func (m Method[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	reply := new(Out)
	select {
	case call := <-c.rpc.Go("Lab."+string(m), in, reply, nil).Done:
		if refused := rpc.ServerError(""); call.Error != nil && !errors.As(call.Error, &refused) {
			return out, fmt.Errorf("the lab is gone: %w", call.Error)
		}
		return *reply, call.Error
	case <-ctx.Done():
		return out, ctx.Err()
	}
}
