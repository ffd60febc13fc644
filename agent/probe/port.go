package probe

import (
	"fmt"
	"time"
)

// A holder is the process that listens on a port. It is zero if this user may not see which.
type holder struct{ pid, name, unit string }

// String leaves the arguments out, as they may hold secrets.
func (h holder) String() string {
	switch {
	case h.pid == "":
		return "a process that this user cannot see"
	case h.unit == "":
		return fmt.Sprintf("%s (pid %s)", h.name, h.pid)
	}
	return fmt.Sprintf("%s (pid %s, in %s)", h.name, h.pid, h.unit)
}

// lastingHolderOf gives a holder that has no name some time to go. A process that is ending
// keeps its sockets until its memory is freed, which is after it has stopped showing them.
func lastingHolderOf(port uint16) (h holder, held bool) {
	const patience, pause = 2 * time.Second, 50 * time.Millisecond
	for start := time.Now(); ; time.Sleep(pause) {
		if h, held = holderOf(port); !held || h.name != "" || time.Since(start) > patience {
			return h, held
		}
	}
}
