package cluster

import (
	"time"

	"keelson/agent/config"
	"keelson/agent/version"
	"keelson/certs"
	"keelson/cmd/keelson/internal/addresses"
	"keelson/cmd/keelson/internal/apimodel"
)

// Options are what a build takes from outside the model.
type Options struct {
	Now time.Time
	// Earlier is the saved model in the output folder, whose keys are kept. It may be nil.
	Earlier *apimodel.Model
}

// A Cluster is a model with nothing left to decide, and all that follows from it.
type Cluster struct {
	Model     *apimodel.Model
	Addresses addresses.Plan
	// Nodes holds each role's config, by the role's name.
	Nodes map[string]*config.Node

	standIn map[certs.Issuer]certs.Pair
}

// Build completes the draft's model and its report. It returns no cluster if
// the report has problems; its error is for faults that are not the model's.
func (d *Draft) Build(options Options) (*Cluster, error) {
	defer d.finish(d.root)
	m := d.Model
	d.resolveVersions()
	c := &Cluster{Model: m, Addresses: d.planAddresses(), Nodes: map[string]*config.Node{}}
	if options.Earlier != nil {
		d.keepKeys(options.Earlier)
	}
	err := d.makeKeys(options.Now)
	if err != nil {
		return nil, err
	}
	if c.standIn, err = standIns(&m.Certificates); err != nil {
		return nil, err
	}
	for _, r := range m.Roles() {
		n := nodeConfig(m, c.Addresses, r)
		n.Origin = config.Origin{Keelson: version.String(), ConfigHash: n.Hash()}
		c.Nodes[r.Name] = n
	}
	d.checkNodes(c)
	if len(d.Problems) > 0 {
		return nil, nil
	}
	return c, nil
}
