package azure

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"keelson/agent/failure"
)

func nic(instance string, primary bool, ips ...string) string {
	return fmt.Sprintf(`{"id":"%s/networkInterfaces/nic","properties":{"primary":%v,"ipConfigurations":[%s]}}`, instance, primary, strings.Join(ips, ","))
}

func ip(address string, primary bool) string {
	return fmt.Sprintf(`{"properties":{"primary":%v,"privateIPAddress":%q}}`, primary, address)
}

func TestMastersAreThePrimaryAddressesOfEveryPage(t *testing.T) {
	s := newStandIn(t)
	vm := setPath + "/virtualMachines/"
	s.on(nicsPath, answer(200, `{"nextLink":"`+s.https.URL+`/empty","value":[`+
		nic(vm+"46", true, ip("10.0.0.5", false), ip("fd00::1", true), ip("10.0.0.100", true))+","+
		nic(vm+"7", false, ip("10.9.0.4", true))+","+
		nic(vm+"8", true, ip("", true), ip("10.0.0.6", false))+`]}`))
	s.on("/empty", answer(200, `{"nextLink":"`+s.https.URL+`/last?$skiptoken=a%2Bb","value":[]}`))
	s.on("/last", answer(200, `{"nextLink":null,"value":[`+
		nic(strings.ToUpper(vm)+"7", true, ip("10.0.0.20", true))+","+nic(vm+"0", false, ip("10.0.0.9", false))+`]}`))
	got, err := s.client().Masters(t.Context())
	must(t, err)
	same(t, "masters", fmt.Sprint(got), "[10.0.0.9 10.0.0.20 10.0.0.100]")
	last := s.requests("/last")[0]
	same(t, "the last page's request", last.Header.Get("Authorization")+" "+last.Form.Get("$skiptoken"), "Bearer "+testToken+" a+b")
}

func TestTheTokenStaysWithResourceManager(t *testing.T) {
	s := newStandIn(t)
	for _, link := range []string{s.plain.URL, strings.Replace(s.https.URL, "https", "http", 1), strings.Replace(s.https.URL, "127.0.0.1", "localhost", 1), ""} {
		s.on(nicsPath, answer(200, `{"value":[],"nextLink":"`+link+`/next"}`))
		wantFailure(t, errOf(s.client().Masters(t.Context())), failure.AzureUnreachable, heals, "must not be sent the token")
	}
	same(t, "links followed", len(s.requests("/next")), 0)
	same(t, "an origin with its port spelt out", origin("https://LOCALHOST:443/a"), origin("https://localhost"))
}

func TestPagesInACircleEnd(t *testing.T) {
	s := newStandIn(t)
	s.on(nicsPath, answer(200, `{"value":[],"nextLink":"`+s.https.URL+nicsPath+`"}`))
	client := s.client()
	client.arm.rationed = false
	wantFailure(t, errOf(client.Masters(t.Context())), failure.AzureUnreachable, heals, "more than 50 pages")
}

func TestResourceManagersRefusals(t *testing.T) {
	quote := func(w http.ResponseWriter, r *http.Request) {
		answer(401, `{"error":{"code":"InvalidAuthenticationToken","message":"`+r.Header.Get("Authorization")+`"}}`)(w, r)
	}
	for name, c := range map[string]struct {
		handler   http.HandlerFunc
		kind      failure.Kind
		transient bool
	}{
		"a token quoted back": {quote, failure.AzureCredentialsRejected, final},
		"an expired token":    {armError(401, "ExpiredAuthenticationToken"), failure.AzureCredentialsRejected, heals},
		"no group":            {armError(404, "ResourceGroupNotFound"), failure.AzureNotFound, final},
		"no set yet":          {armError(404, "ParentResourceNotFound"), failure.AzureNotFound, heals},
		"a proxy's page":      {answer(502, "<html>"+testToken+"</html>"), failure.AzureUnreachable, heals},
		"a portal's page":     {answer(200, "<html>"+testToken+"</html>"), failure.AzureUnreachable, heals},
		"no list":             {answer(200, "{}"), failure.AzureUnreachable, heals},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t)
			s.on(nicsPath, c.handler)
			wantFailure(t, errOf(s.client().Masters(t.Context())), c.kind, c.transient, setName)
			same(t, "requests", len(s.requests(setPath)), 1)
		})
	}
}

func TestGoneNeedsAzuresWordOnThatInstance(t *testing.T) {
	listed, noSet := answer(200, `{"value":[]}`), armError(404, "ParentResourceNotFound")
	for name, c := range map[string]struct {
		instance, set http.HandlerFunc
		gone, fails   bool
	}{
		"there, though not listed": {answer(200, `{"instanceId":"46"}`), listed, false, false},
		"deleted":                  {armError(404, "NotFound"), listed, true, false},
		"deleted, says ARM":        {armError(404, "ResourceNotFound"), listed, true, false},
		"the set is what is gone":  {armError(404, "ResourceNotFound"), noSet, false, true},
		"no parent":                {noSet, listed, false, true},
		"no group":                 {armError(404, "ResourceGroupNotFound"), listed, false, true},
		"no subscription":          {armError(404, "SubscriptionNotFound"), listed, false, true},
		"a proxy":                  {http.NotFound, listed, false, true},
		"a gateway that says JSON": {armError(404, "NotFound"), armError(404, "NotFound"), false, true},
		"not active":               {armError(400, "InvalidParameter"), listed, false, true},
		"forbidden":                {armError(403, "AuthorizationFailed"), listed, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t)
			s.on(setPath+"/virtualMachines/46", c.instance)
			s.on(nicsPath, c.set)
			gone, err := s.client().Gone(t.Context(), setName+"00001a")
			if gone != c.gone || (err != nil) != c.fails {
				t.Errorf("Gone = %v, %v; want %v, failing: %v", gone, err, c.gone, c.fails)
			}
		})
	}
}

func TestOnlyAnInstancesNameCanBeGone(t *testing.T) {
	s := newStandIn(t)
	s.on("", armError(404, "NotFound"))
	client := s.client()
	for _, name := range []string{"", "000001", setName, setName + "1", setName + "0000001", setName + "+00001", setName + "_00001", "k8s-master-12345678-0"} {
		gone, err := client.Gone(t.Context(), name)
		must(t, err)
		same(t, name, gone, false)
	}
	same(t, "requests", len(s.requests("/")), 0)
	same(t, "a name with capitals", fmt.Sprint(instanceID("Set", "sET00001A")), "46 true")
	same(t, "without a scale set", fmt.Sprint(instanceID("", "master")), "0 false")
}
