//go:build linux

package lab

import (
	"context"
	"reflect"
	"slices"

	"keelson/test/lab/layout"
	"keelson/test/lab/resident"
)

// converge brings the template's part of the lab to a layout. A host is dead
// before Azure says that it is gone, and known to Azure before it boots.
func (l *Lab) converge(ctx context.Context, plan *layout.Layout) error {
	var before []layout.Machine
	if l.deployed != nil {
		before = l.deployed.Machines
	}
	l.deployed = plan
	for _, m := range before {
		if _, stays := named(plan.Machines, m.Name); !stays {
			if _, err := resident.RemoveHost.Call(ctx, l.client, m.Name); err != nil {
				return err
			}
		}
	}
	if _, err := resident.SetCloud.Call(ctx, l.client, *plan); err != nil {
		return err
	}
	var added []layout.Machine
	for _, m := range plan.Machines {
		if was, exists := named(before, m.Name); !exists {
			added = append(added, m)
		} else if err := l.update(ctx, was, m); err != nil {
			return err
		}
	}
	if err := l.bootAll(ctx, added, nil); err != nil {
		return err
	}
	return l.Configure(ctx, plan.Network)
}

func named(machines []layout.Machine, name string) (layout.Machine, bool) {
	if i := slices.IndexFunc(machines, func(m layout.Machine) bool { return m.Name == name }); i >= 0 {
		return machines[i], true
	}
	return layout.Machine{}, false
}

// update changes a host that exists, and delivers its extension's new script.
func (l *Lab) update(ctx context.Context, was, m layout.Machine) error {
	if reflect.DeepEqual(was, m) {
		return nil
	}
	_, err := resident.UpdateHost.Call(ctx, l.client, resident.NewHost{Machine: m, Image: l.offerFor(m.Role).image(m, nil)})
	if err != nil || reflect.DeepEqual(was.Files, m.Files) {
		return err
	}
	h, err := l.Host(ctx, m.Name)
	if err != nil {
		return err
	}
	for _, file := range m.Files {
		if err := h.WriteFile(ctx, file.Path, file.Content, file.Mode); err != nil {
			return err
		}
	}
	return nil
}
