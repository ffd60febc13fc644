//go:build linux

package network

import (
	"context"
	"errors"
	"net"
	"runtime"
	"syscall"
	"time"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Within runs f in a network namespace. Sockets that f opens stay there.
func Within(namespace netns.NsHandle, f func() error) error {
	return elsewhere(func() error {
		if err := netns.Set(namespace); err != nil {
			return err
		}
		return f()
	})
}

func newNamespace() (namespace netns.NsHandle, err error) {
	err = elsewhere(func() error {
		namespace, err = netns.New()
		return err
	})
	return namespace, err
}

// elsewhere runs f on a thread that is then returned to its own namespace or,
// failing that, thrown away.
func elsewhere(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err != nil {
			done <- err
			return
		}
		defer home.Close()
		err, stranded := f(), netns.Set(home)
		if stranded == nil {
			runtime.UnlockOSThread()
		}
		done <- errors.Join(err, stranded)
	}()
	return <-done
}

// dialer's connections fail within seconds once the other end has lost its
// power, where TCP's defaults would take a quarter of an hour.
var dialer = net.Dialer{
	Timeout: 5 * time.Second, KeepAlive: time.Second,
	Control: func(_, _ string, raw syscall.RawConn) (err error) {
		const milliseconds = 3000
		closed := raw.Control(func(fd uintptr) {
			err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
		})
		return errors.Join(closed, err)
	},
}

// DialFrom connects to an address, which must be numeric, from the network
// namespace at path.
func DialFrom(ctx context.Context, path, address string) (conn net.Conn, err error) {
	namespace, err := netns.GetFromPath(path)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	err = Within(namespace, func() error {
		conn, err = dialer.DialContext(ctx, "tcp", address)
		return err
	})
	return conn, err
}
