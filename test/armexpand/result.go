package armexpand

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// A Result is one evaluated template. Values that only Azure knows are strings
// such as "placeholder.reference.NAME.clientId". Secrets are in clear.
type Result struct {
	Template  string                     `json:"template"`
	Resources []Resource                 `json:"resources"`
	Outputs   map[string]json.RawMessage `json:"outputs"`
	// Error is the engine's refusal.
	Error string `json:"error"`
	// Findings are the faults that the type check found.
	Findings []string `json:"-"`
	// Unchecked are its notes on types and API versions that it does not know.
	Unchecked []string `json:"-"`
}

// A Resource is one evaluated resource. Children are listed flat, as "parent/child".
type Resource struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Name     string `json:"name"`
	Location string `json:"location"`
	Scope    string `json:"scope"`
	// APIVersion is the version of the resource provider's API.
	APIVersion string `json:"apiVersion"`
	// DependsOn holds ids, including those implied by reference().
	DependsOn []string          `json:"dependsOn"`
	Zones     []string          `json:"zones"`
	Tags      map[string]string `json:"tags"`
	SKU       struct {
		Name     string `json:"name"`
		Capacity int    `json:"capacity"`
	} `json:"sku"`
	Identity struct {
		Type                   string                     `json:"type"`
		UserAssignedIdentities map[string]json.RawMessage `json:"userAssignedIdentities"`
	} `json:"identity"`
	Properties json.RawMessage `json:"properties"`
	// Expanded is the result of a nested deployment.
	Expanded *Result `json:"expanded"`
	// JSON is the whole resource, for what the fields above leave out.
	JSON json.RawMessage `json:"-"`
}

// UnmarshalJSON also keeps the text.
func (r *Resource) UnmarshalJSON(text []byte) error {
	type fields Resource
	r.JSON = slices.Clone(text)
	return json.Unmarshal(text, (*fields)(r))
}

// Err returns why the template failed, or nil.
func (r Result) Err() error {
	switch {
	case r.Error != "":
		return errors.New(r.Error)
	case len(r.Findings) > 0:
		return errors.New(strings.Join(r.Findings, "\n"))
	}
	return nil
}

// OfType returns the resources of one type, such as "Microsoft.Network/loadBalancers".
func (r Result) OfType(resourceType string) []Resource {
	var found []Resource
	for _, resource := range r.Resources {
		if strings.EqualFold(resource.Type, resourceType) {
			found = append(found, resource)
		}
	}
	return found
}

// takeFindings picks this template's lines from the tool's messages.
func (r *Result) takeFindings(messages string) {
	for line := range strings.Lines(messages) {
		switch text, mine := strings.CutPrefix(strings.TrimSpace(line), r.Template+": "); {
		case !mine || r.Error != "":
		case strings.Contains(text, " BCP081: "):
			r.Unchecked = append(r.Unchecked, text)
		default:
			r.Findings = append(r.Findings, text)
		}
	}
}
