//go:build linux

package resident

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"keelson/agent/config"
)

// A relay carries the admin's connections to the masters, and breaks the ones to
// a master that has failed: a client would wait on those for most of a minute.
// It greets a client with the master's address, or with the reason why there is none.
type relay struct {
	masters func() []netip.Addr

	mu   sync.Mutex
	open map[net.Conn]netip.Addr
}

func startRelay(masters func() []netip.Addr) (*relay, error) {
	listener, err := net.Listen("unix", relayPath)
	if err != nil {
		return nil, err
	}
	r := &relay{masters: masters, open: map[net.Conn]netip.Addr{}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.carry(client)
		}
	}()
	go func() {
		for range time.Tick(time.Second) {
			r.leaveFailedMasters()
		}
	}()
	return r, nil
}

func (r *relay) carry(client net.Conn) {
	defer client.Close()
	server, master, err := r.dial()
	if err != nil {
		fmt.Fprint(client, err)
		return
	}
	defer server.Close()
	r.mu.Lock()
	r.open[server] = master
	r.mu.Unlock()

	fmt.Fprint(client, server.RemoteAddr())
	go func() {
		_, _ = io.Copy(server, client) // until either end closes
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, server)
}

// dial prefers a master that is ready, and settles for one that listens.
func (r *relay) dial() (conn net.Conn, master netip.Addr, err error) {
	masters := r.masters()
	if len(masters) > 1 {
		if ready, ok := firstReady(masters); ok {
			masters = append([]netip.Addr{ready}, masters...)
		}
	}
	err = errors.New("the lab has no master")
	for _, master = range masters {
		if conn, err = net.DialTimeout("tcp", netip.AddrPortFrom(master, config.APIPort).String(), time.Second); err == nil {
			break
		}
	}
	return conn, master, err
}

func (r *relay) leaveFailedMasters() {
	r.mu.Lock()
	inUse := slices.Compact(slices.SortedFunc(maps.Values(r.open), netip.Addr.Compare))
	r.mu.Unlock()
	for _, master := range inUse {
		others := slices.DeleteFunc(r.masters(), func(other netip.Addr) bool { return other == master })
		if len(others) == 0 || examine(master) != failed {
			continue
		}
		if _, ok := firstReady(others); ok {
			r.leave(master)
		}
	}
}

// leave breaks the connections to an address.
func (r *relay) leave(address netip.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for conn, master := range r.open {
		if master == address {
			_ = conn.Close() // carry tidies up
		}
	}
}

type health int

const (
	failed health = iota
	// stopping servers still answer, and send their clients away gracefully.
	stopping
	ready
)

func firstReady(masters []netip.Addr) (netip.Addr, bool) {
	answers := make(chan netip.Addr, len(masters))
	for _, master := range masters {
		go func() {
			if examine(master) != ready {
				master = netip.Addr{}
			}
			answers <- master
		}()
	}
	for range masters {
		if master := <-answers; master.IsValid() {
			return master, true
		}
	}
	return netip.Addr{}, false
}

// examiner sends nothing secret. The admin's own connections verify the server.
var examiner = &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

func examine(master netip.Addr) health {
	response, err := examiner.Get(fmt.Sprintf("https://%s/readyz", netip.AddrPortFrom(master, config.APIPort)))
	if err != nil {
		return failed
	}
	defer response.Body.Close()
	switch checks, _ := io.ReadAll(response.Body); {
	case response.StatusCode == http.StatusOK:
		return ready
	case bytes.Contains(checks, []byte("[-]shutdown")):
		return stopping
	}
	return failed
}
