// Package report shows a run to a person: progress while it lasts, then its result.
package report

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"keelson/agent/crash"
	"keelson/agent/plan"
)

// reminder is how often a log hears what a slow step is doing.
const reminder = 15 * time.Second

// Progress prints a line for each step that ends. On a terminal it also keeps a
// live line for each step at work; elsewhere a slow step speaks now and then.
type Progress struct {
	out io.Writer
	// size returns a terminal's columns and rows. It is nil elsewhere.
	size func() (int, int, error)
	stop chan struct{}

	mu      sync.Mutex
	working []*activity
	drawn   int // live lines on the screen
	closed  bool
}

type activity struct {
	step, status  string
	began, spoken time.Time
}

// NewProgress starts showing progress. Close ends it.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: out, stop: make(chan struct{})}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		p.size = func() (int, int, error) { return term.GetSize(int(f.Fd())) }
	}
	go func() {
		defer crash.Catch()
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-p.stop:
				return
			case <-tick:
				p.update(p.remind)
			}
		}
	}()
	return p
}

// Close stops the display. Nothing is printed after it.
func (p *Progress) Close() {
	p.update(func() string {
		close(p.stop) // once: nothing is updated after this
		p.working, p.closed = nil, true
		return ""
	})
}

// Status implements plan.Watcher.
func (p *Progress) Status(step, status string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.working, func(a *activity) bool { return a.step == step })
	if i < 0 {
		i, p.working = len(p.working), append(p.working, &activity{step: step, began: time.Now(), spoken: time.Now()})
	}
	p.working[i].status = oneLine(status)
}

// Finished implements plan.Watcher.
func (p *Progress) Finished(step plan.StepResult) {
	p.update(func() string {
		p.working = slices.DeleteFunc(p.working, func(a *activity) bool { return a.step == step.ID })
		var detail string
		if i := slices.IndexFunc(step.Resources, notable); i >= 0 {
			detail = step.Resources[i].Summary
		} else if step.Changed > 0 {
			detail = count(step.Changed, "change")
		}
		return line(string(step.Status), step.ID, step.Seconds, detail) + "\n"
	})
}

// notable reports whether a change is worth more than a count: a restart, or one of etcd's members.
func notable(r plan.ResourceResult) bool {
	return r.Status == plan.Changed && (strings.HasPrefix(r.Summary, "restart") || r.Name == "unit etcd.service")
}

func oneLine(text string) string { return plan.Clip(strings.Join(strings.Fields(text), " "), 1000) }

func line(status, step string, seconds float64, detail string) string {
	return strings.TrimRight(fmt.Sprintf("%-9s %-32s %5.1fs  %s", status, step, seconds, detail), " ")
}

func (p *Progress) remind() (text string) {
	for _, a := range p.working {
		if p.size == nil && time.Since(a.spoken) > reminder {
			a.spoken = time.Now()
			text += line("working", a.step, time.Since(a.began).Seconds(), a.status) + "\n"
		}
	}
	return text
}

// update prints what change returns above the live lines, and redraws those.
func (p *Progress) update(change func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	var text strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&text, "\x1b[%dA\r\x1b[J", p.drawn)
	}
	text.WriteString(change())
	if p.size != nil {
		columns, rows, err := p.size()
		if err != nil || columns < 2 || rows < 2 {
			columns, rows = 80, 24
		}
		// A line that wrapped, or scrolled off the top, could not be erased.
		p.drawn = min(len(p.working), rows-1)
		for _, a := range p.working[:p.drawn] {
			age := time.Since(a.began)
			spinner := string(`|/-\`[age/(100*time.Millisecond)%4])
			fmt.Fprintf(&text, "%.*s\n", columns-1, line(spinner, a.step, age.Seconds(), a.status))
		}
	}
	if text.Len() > 0 {
		_, _ = io.WriteString(p.out, text.String())
	}
}
