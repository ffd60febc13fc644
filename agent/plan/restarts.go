package plan

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"keelson/agent/host"
)

// restartFolder is in /run because a reboot restarts everything, and so settles every debt.
const restartFolder = "/run/keelson/restart"

// restarts records which programs are owed a restart. A debt is written down
// before the file that causes it changes, so a run that is killed between the two
// leaves it for the next. No clock is involved.
type restarts struct {
	host    *host.Host
	durable map[string]bool     // the programs whose debts outlive this run
	readers map[string][]string // programs, by the file that they read

	mu    sync.Mutex
	debts map[string][]string // rewritten files, by program
}

func debtFile(program string) string { return path.Join(restartFolder, url.QueryEscape(program)) }

func (r *restarts) owed(program string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.load(program))
}

func (r *restarts) load(program string) []string {
	if _, loaded := r.debts[program]; !loaded {
		text, _ := r.host.ReadFile(debtFile(program))
		r.debts[program] = strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })
	}
	return r.debts[program]
}

func (r *restarts) incur(files []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, file := range files {
		for _, program := range r.readers[file] {
			if slices.Contains(r.load(program), file) {
				continue
			}
			r.debts[program] = append(r.debts[program], file)
			if !r.durable[program] {
				continue
			}
			if err := r.host.WriteFile(debtFile(program), []byte(strings.Join(r.debts[program], "\n")), host.Access{Mode: 0o644}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *restarts) settle(program string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.debts[program] = nil
	return r.host.Remove(debtFile(program))
}
