// Package crash turns a panic into a failure, so that even a bug ends with a verdict.
package crash

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
)

// A Panic is what was recovered, and where it was raised.
type Panic struct {
	// Stack is the whole of the goroutine's.
	Stack   string
	summary string
}

// Error returns the panic's value and the innermost calls.
func (p *Panic) Error() string { return p.summary }

// Recovered describes what recover has returned. It must be called from the deferred function.
func Recovered(value any) *Panic {
	if kept, ok := value.(*Panic); ok {
		return kept
	}
	const shown = 4
	lines := []string{fmt.Sprint("panic: ", value)}
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for more := true; more && len(lines) <= shown; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			lines = append(lines, fmt.Sprintf("in %s (%s:%d)", frame.Function, path.Base(frame.File), frame.Line))
		}
	}
	return &Panic{Stack: string(debug.Stack()), summary: strings.Join(lines, "\n")}
}

// Keep is deferred where another goroutine may raise the panic again, as sync.OnceValue's
// callers do. It gives the value the place where it was first raised.
func Keep() {
	if value := recover(); value != nil {
		panic(Recovered(value))
	}
}

var handler atomic.Pointer[func(*Panic)]

// Handle sets what Catch does with a panic. It should end the process.
func Handle(end func(*Panic)) { handler.Store(&end) }

// Catch is deferred first in each goroutine. Until Handle is called, it does nothing.
func Catch() {
	if end := handler.Load(); end != nil {
		if value := recover(); value != nil {
			(*end)(Recovered(value))
		}
	}
}
