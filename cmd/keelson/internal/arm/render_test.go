package arm_test

import (
	"fmt"
	"testing"
	"time"

	"keelson/cmd/keelson/internal/apimodel"
	"keelson/cmd/keelson/internal/arm"
	"keelson/cmd/keelson/internal/cluster"
)

// BenchmarkRender shows the templates' share of `keelson generate`, for five masters on Azure CNI.
func BenchmarkRender(b *testing.B) {
	table, _ := cluster.ReadVersions("")
	for _, pools := range []int{1, 20, 200} {
		draft := cluster.Read(cluster.Source{File: "../../../../test/templates/testdata/rbac-off.json", Versions: table, Override: func(m *apimodel.Model) {
			m.Master.Count, m.Pools = 5, nil
			for i := range pools {
				m.Pools = append(m.Pools, apimodel.Pool{Name: fmt.Sprint("pool", i), Machines: apimodel.Machines{Count: 1, VMSize: "Standard_D2s_v3"}})
			}
		}})
		c, err := draft.Build(cluster.Options{Now: time.Now()})
		if c == nil {
			b.Fatal(err, draft.Problems)
		}
		in := arm.Input{Model: c.Model, Addresses: c.Addresses, Master: c.Nodes[apimodel.MasterRole], Pools: c.Nodes}
		b.Run(fmt.Sprint(pools, " pools"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, problems := arm.Render(in); len(problems) > 0 {
					b.Fatal(problems)
				}
			}
		})
	}
}
