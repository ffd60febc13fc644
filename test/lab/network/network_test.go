//go:build linux

package network

import "testing"

func TestCanServe(t *testing.T) {
	for host, want := range map[string]bool{
		"files.example": true, "203.0.113.7": true,
		"": false, "localhost": false, "127.0.0.1": false, "10.0.0.4": false, "2001:db8::1": false,
		"169.254.169.254": false, "168.63.129.16": false,
	} {
		if CanServe(host) != want {
			t.Errorf("CanServe(%q) = %t", host, !want)
		}
	}
}
