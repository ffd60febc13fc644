//go:build linux

package lab

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"keelson/test/armexpand"
	"keelson/test/lab/deployment"
	"keelson/test/lab/network"
	"keelson/test/lab/web"
)

// AgentURL is where the lab serves the agent if the folder names no address for it.
const AgentURL = "https://agents.lab.test"

// ErrNoEngine says that Microsoft's engine is not installed and cannot be.
// Boot can still follow a Deploy that failed with it.
var ErrNoEngine = armexpand.ErrUnavailable

// Deploy builds what a folder's template describes, as Microsoft's engine
// evaluates it, and does not provision the hosts. Provision then runs each
// host's extension script, which has to fetch the agent.
func (l *Lab) Deploy(ctx context.Context, dir string, adjustments ...Adjustment) error {
	folder, err := l.open(ctx, dir)
	if err != nil {
		return err
	}
	d, err := deployment.Open(folder)
	if err != nil {
		return err
	}
	if err := l.serveAgent(ctx, d); err != nil {
		return err
	}
	l.say("evaluating the template with ARM's engine")
	evaluated, err := d.Evaluate(ctx, l.served, l.client.Dir, l.progress)
	if err != nil {
		return fmt.Errorf("evaluating the template: %w", err)
	}
	plan, err := deployment.Translate(folder, evaluated)
	if err != nil {
		return fmt.Errorf("deploying the template: %w", err)
	}
	return l.build(ctx, folder, plan, nil, adjustments)
}

func (l *Lab) serveAgent(ctx context.Context, d *deployment.Deployment) error {
	// A copy, so that a reimaged host still gets this agent after the next build.
	program, err := os.ReadFile(l.agent)
	if err != nil {
		return fmt.Errorf("reading the agent: %w", err)
	}
	if err := os.WriteFile(l.client.File("agent"), program, 0o644); err != nil {
		return err
	}
	agent, err := web.NewFile(l.client.File("agent"))
	if err != nil {
		return err
	}

	base := d.AgentURL()
	if u, err := url.Parse(base); base == "" {
		base = AgentURL
	} else if err != nil || !network.CanServe(u.Hostname()) {
		l.say("hosts could not reach the folder's address for the agent, so it is at %s instead", AgentURL)
		base = AgentURL
	}
	files, replaced := d.UseAgent(base, agent.SHA256)
	if replaced {
		l.say("the folder was generated for another agent; hosts get %s, and its digest", l.agent)
	}
	base, _, _ = strings.Cut(base, "?") // a SAS token
	catalog := web.Catalog{}
	for _, file := range files {
		catalog[strings.TrimSuffix(base, "/")+"/"+file] = agent
	}
	return l.publish(ctx, catalog)
}
