// Package e2e tests the real agent on the lab's hosts, with real systemd,
// containerd, etcd and Kubernetes. Only Azure and the publishers are stand-ins.
package e2e
