//go:build linux

package e2e

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"keelson/agent/config"
	"keelson/test/fixture"
	"keelson/test/lab"
	"keelson/test/lab/labtest"
	"keelson/test/lab/layout"
)

// provisionAll provisions some hosts, or all, and does not wait out the agent's own 20 minutes.
func provisionAll(t *testing.T, l *lab.Lab, hosts ...*lab.Host) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	must(t, l.Provision(ctx, hosts...))
}

func needSoak(t *testing.T) {
	t.Helper()
	if !labtest.Soak() {
		t.Skip("runs under KEELSON_SOAK=1")
	}
}

// chosenSeed is for the scenarios that draw their cases.
func chosenSeed() uint64 {
	return fixture.Must(strconv.ParseUint(cmp.Or(os.Getenv("KEELSON_SEED"), "1"), 10, 64))
}

const kubernetesConfig = "orchestratorProfile.kubernetesConfig."

const labGroupID = "/subscriptions/" + layout.Subscription + "/resourceGroups/lab"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func setFlag(flags *config.Flags, name, value string) {
	if *flags == nil {
		*flags = config.Flags{}
	}
	(*flags)[name] = value
}

func clientWith(t *testing.T, l *lab.Lab, token string, certAndKey []byte) *kubernetes.Clientset {
	c := rest.AnonymousClientConfig(fixture.Must(l.RESTConfig(t.Context())))
	c.BearerToken, c.CertData, c.KeyData = token, certAndKey, certAndKey
	return fixture.Must(kubernetes.NewForConfig(c))
}

// setEach returns the flags that give keelson some settings, each after a prefix.
func setEach(prefix string, settings ...string) (args []string) {
	for _, setting := range settings {
		args = append(args, "--set", prefix+setting)
	}
	return args
}
