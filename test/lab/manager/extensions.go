package manager

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"keelson/test/lab/command"
	"keelson/test/lab/layout"
)

// mostOutput is how much of the end of each stream the handler reports.
const mostOutput = 4096

// A run is one of the Custom Script Extension on one machine.
type run struct {
	settings string
	first    bool
	// message is the handler's, and empty until the run has ended.
	message string
	failed  bool
	done    chan struct{}
}

// state is that of an extension with some settings, whose last run this is.
func (r *run) state(settings string) (state, message string) {
	switch {
	case r == nil || r.message == "" && r.first:
		return creating, ""
	case r.message == "" || r.settings != settings:
		return updating, ""
	case r.failed:
		return failed, r.message
	}
	return "", r.message
}

// scriptOf returns the extension that provisions a machine, or a zero one.
func scriptOf(m layout.Machine) layout.Extension {
	for _, e := range m.VM.Extensions {
		if e.Provisions {
			return e
		}
	}
	return layout.Extension{}
}

func settingsOf(m layout.Machine) string { return scriptOf(m).Settings }

// hold counts a machine's script as run, which leaves it to whoever provisions the host. The caller holds the lock.
func (m *Manager) hold(machine layout.Machine) {
	r := &run{settings: settingsOf(machine), message: "Enable succeeded: \n[stdout]\n\n[stderr]\n", done: make(chan struct{})}
	close(r.done)
	m.runs[machine.VM.UniqueID] = r
}

// holdNew holds the instances that no operation is making.
func (m *Manager) holdNew() {
	for _, machine := range m.subscription.Layout().Machines {
		if set := strings.ToLower(machine.VM.ScaleSet); set != "" && m.runs[machine.VM.UniqueID] == nil && (m.latest[set].state() == "" || m.latest[set].state() == failed) {
			m.hold(machine)
		}
	}
}

// within returns the machines in some scopes. The caller holds the lock.
func (m *Manager) within(scopes ...string) (machines []layout.Machine) {
	for _, machine := range m.subscription.Layout().Machines {
		for _, scope := range scopes {
			if layout.IsWithin(machine.VM.ResourceID, scope) {
				machines = append(machines, machine)
			}
		}
	}
	return machines
}

// settle runs the extension of each machine in some scopes whose settings are
// new, and waits for those that are running. With earlier, a run that has failed
// before fails again, without being repeated.
func (m *Manager) settle(earlier bool, scopes ...string) error {
	m.mu.Lock()
	var machines []layout.Machine
	var runs []*run
	for _, machine := range m.within(scopes...) {
		last := m.runs[machine.VM.UniqueID]
		switch settings := settingsOf(machine); {
		case settings == "":
			continue
		case last == nil || last.settings != settings:
			next := &run{settings: settings, first: last == nil, done: make(chan struct{})}
			m.runs[machine.VM.UniqueID] = next
			go m.execute(machine, next, last)
		case last.message != "" && !earlier:
			continue
		}
		machines, runs = append(machines, machine), append(runs, m.runs[machine.VM.UniqueID])
	}
	m.report(m.show())
	onStamp := m.shown.Cloud.Stamp != nil
	m.mu.Unlock()

	var faults []*Fault
	for i, r := range runs {
		if <-r.done; r.failed {
			faults = append(faults, extensionFault(machines[i], r.message, onStamp))
		}
	}
	if faults == nil {
		return nil
	}
	first := *faults[0]
	if first.Target != "" {
		first.Target, first.Details = "", faults
	}
	return &first
}

// execute waits for the run before, as the guest agent does.
func (m *Manager) execute(machine layout.Machine, r, before *run) {
	if before != nil {
		<-before.done
	}
	// The script may have been sent while the ground was following an earlier change.
	err := m.build()
	m.mu.Lock()
	m.record.Runs = append(m.record.Runs, machine.Name)
	planted := m.plantedOn(machine)
	m.mu.Unlock()
	for _, script := range planted {
		if o, err := m.ground.Run(machine.Name, "sh", "-ec", script); err != nil || o.ExitCode != 0 {
			m.say("the script that was planted on %s exited with %d (%v): %s", machine.Name, o.ExitCode, err, o.Stderr)
		}
	}
	began, o := time.Now(), command.Result{}
	if err == nil {
		o, err = m.ground.Run(machine.Name, machine.Provision...)
	}
	if err != nil {
		o.ExitCode, o.Stderr = 1, o.Stderr+err.Error()
	}
	verdict, shown := "succeeded: ", ""
	if o.ExitCode != 0 {
		verdict = fmt.Sprint("failed: failed to execute command: command terminated with exit status=", o.ExitCode)
		shown = "\n" + command.Tail(o.Stdout+o.Stderr)
	}
	m.say("the extension of %s exited with %d after %.1f s%s", machine.Name, o.ExitCode, time.Since(began).Seconds(), shown)

	m.mu.Lock()
	defer m.mu.Unlock()
	tail := func(text string) string { return text[max(0, len(text)-mostOutput):] }
	r.message, r.failed = fmt.Sprintf("Enable %s\n[stdout]\n%s\n[stderr]\n%s", verdict, tail(o.Stdout), tail(o.Stderr)), o.ExitCode != 0
	m.report(m.show())
	close(r.done)
}

// extensionFault has today's wording or, on a stamp, the older one.
func extensionFault(machine layout.Machine, message string, onStamp bool) *Fault {
	const help = "More information on troubleshooting is available at https://aka.ms/VMExtensionCSELinuxTroubleshoot"
	e := scriptOf(machine)
	f := &Fault{Code: "VMExtensionProvisioningError", status: http.StatusConflict}
	f.Message = fmt.Sprintf("VM has reported a failure when processing extension '%s' (publisher '%s' and type '%s'). Error message: '%s'. %s. ", e.Name, e.Publisher, e.Type, message, help)
	if onStamp {
		f.Message = fmt.Sprintf("VM has reported a failure when processing extension '%s'. Error message: \"%s\"\r\n\r\n%s ", e.Name, message, help)
	}
	if machine.VM.ScaleSet != "" {
		f.Target = strconv.Itoa(machine.VM.Instance)
	}
	return f
}

// A plant is a script that runs once on each machine that goes by a word.
type plant struct {
	word, script string
	ran          map[string]bool
}

// Plant has a shell script run before the next run of the extension on each machine with a role or a name.
func (m *Manager) Plant(roleOrName, script string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.plants = append(m.plants, &plant{roleOrName, script, map[string]bool{}})
}

func (m *Manager) plantedOn(machine layout.Machine) (scripts []string) {
	for _, p := range m.plants {
		if machine.GoesBy(p.word) && !p.ran[machine.Name] {
			p.ran[machine.Name], scripts = true, append(scripts, p.script)
		}
	}
	return scripts
}
