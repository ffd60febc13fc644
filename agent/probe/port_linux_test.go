//go:build linux

package probe

import (
	"net"
	"syscall"
	"testing"
	"time"

	"keelson/agent/failure"
	"keelson/test/fixture"
)

// holdUnseen listens on a port with no descriptor in any process, as a process does while it ends.
// The socket lies unread in another's queue until release. line is what a program logs that wants the port.
func holdUnseen(t *testing.T) (line string, release func()) {
	listener := fixture.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	_, taken := net.Listen("tcp", listener.Addr().String())
	file := fixture.Must(listener.File())
	defer file.Close()
	pair := fixture.Must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	if err := syscall.Sendmsg(pair[0], []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0); err != nil {
		t.Fatal(err)
	}
	return taken.Error(), func() { _, _ = syscall.Close(pair[0]), syscall.Close(pair[1]) }
}

func TestAProcessThatIsEndingIsNotTakenForAnother(t *testing.T) {
	line, release := holdUnseen(t)
	time.AfterFunc(100*time.Millisecond, release)
	if err := Squatter("kube-scheduler", line); err != nil {
		t.Error(err)
	}
}

func TestAHolderThatStaysUnseenIsStillAFailure(t *testing.T) {
	line, release := holdUnseen(t)
	defer release()
	want(t, Squatter("kube-scheduler", line), failure.PortInUse, final, "a process that this user cannot see")
}
