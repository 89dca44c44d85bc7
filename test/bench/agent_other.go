//go:build !linux

package main

import "fmt"

func agentCost(*bench) error {
	fmt.Println("  skipped: it needs Linux")
	return nil
}
