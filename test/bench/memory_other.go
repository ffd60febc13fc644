//go:build !linux

package main

import "os"

// peakMiB is measured on Linux only, where the targets were set.
func peakMiB(*os.ProcessState) float64 { return 0 }
