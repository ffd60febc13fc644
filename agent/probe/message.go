package probe

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"keelson/agent/failure"
)

var (
	// As Go says it on either system, and as systemd does of a socket unit.
	takenPort = regexp.MustCompile(`(?i):(\d+)(?:: bind|\)): (?:address already in use|only one usage of each socket address)`)
	diskError = regexp.MustCompile(`(?i)(/[^\s:"'\\]+|[a-z]:\\[^:"']+)["'\\]*: (no space left on device|there is not enough space on the disk|read-only file system)`)
	status    = regexp.MustCompile(`unexpected status.*: (\d{3}) `)
)

// Behind returns the fault of this host that another program's last error tells of, or
// nil. The host must bear it out: a port may since have been freed, and a container
// has read-only folders of its own.
func Behind(program, line string) error {
	if err := Squatter(program, line); err != nil {
		return err
	}
	for _, found := range diskError.FindAllStringSubmatch(line, -1) {
		// A write that has failed gives back what it took, so much may be free again.
		if err := disk(found[1], 1<<30); err != nil && (failure.Of(err).Kind == failure.DiskFull) != strings.EqualFold(found[2], "read-only file system") {
			return failure.Of(err).New("%s; %s: %s", failure.Of(err).Evidence(), program, line)
		}
	}
	return nil
}

// Squatter returns the failure if a program's log says that it cannot have a port, and
// something other than the program itself still listens there.
func Squatter(program, log string) error {
	for _, found := range slices.Backward(takenPort.FindAllStringSubmatch(log, -1)) {
		port, _ := strconv.ParseUint(found[1], 10, 16)
		// The kernel cuts a process's name short.
		if h, held := lastingHolderOf(uint16(port)); held && (h.name == "" || !strings.HasPrefix(program, h.name)) {
			return failure.PortInUse.New("%s needs port %d, and %s listens there", program, port, h)
		}
	}
	return nil
}

// The words in which Go programs tell of each link.
var wordings = []struct {
	words string
	finding
}{
	{"proxyconnect ", finding{link: proxyUnreachable}},
	{": Proxy Authentication Required", finding{link: proxyRefused, final: true}},
	{`": Forbidden`, finding{link: proxyRefused, final: true}},
	{": no such host", finding{link: noSuchName}},
	{": lookup ", finding{link: resolverFailed}},
	{"connection refused", finding{link: refused}},
	{"actively refused it", finding{link: refused}},
	{"certificate signed by unknown authority", finding{link: untrusted, final: true}},
	{"x509: certificate is valid for", finding{link: wrongName, final: true}},
	{"TLS handshake timeout", finding{link: stalled}},
	{"connection reset by peer", finding{link: reset}},
	{"forcibly closed by the remote host", finding{link: reset}},
	{"dial tcp ", finding{link: dropped}},
	{"pull access denied", finding{link: forbidden, final: true}},
}

// Told returns the failure that another program's account of a request stands for.
func (p Peer) Told(message string) error {
	var f finding
	if found := status.FindStringSubmatch(message); found != nil {
		code, _ := strconv.Atoi(found[1])
		f = statusFinding(code)
		f.final = f.final && f.link != other
	}
	for _, w := range wordings {
		if f.link == other && strings.Contains(message, w.words) {
			f = w.finding
		}
	}
	return p.failure(f, "%s", message)
}

// Disk returns the failure if the filesystem that holds a path, or would, is full or read-only.
func Disk(name string) error { return disk(name, 8<<20) }
