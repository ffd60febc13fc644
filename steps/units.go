package steps

import "keelson/agent/resource"

// units tells systemd once of all that the steps have enabled, since a reload would hold up each of them.
func (p *planner) units() {
	if p.System.GPU { // a reload can take their GPUs from running containers
		return
	}
	known := resource.KnownLinks{Systemd: p.systemd}
	var before []string
	for _, step := range p.steps {
		if links := ofType[resource.Enabled](step); len(links) > 0 {
			known.Links, before = append(known.Links, links...), append(before, step.ID)
		}
	}
	p.step("units", before, known)
}
