//go:build linux

// Lab leaves the shop of real programs running, with visitors, until Ctrl-C.
package main

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/lab"
)

func main() {
	if !harness.Outside(run) {
		os.Exit(1)
	}
}

func run(t testing.TB) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:7070")
	require.NoError(t, err)
	shop := lab.Start(t)
	go func() { _ = http.Serve(listener, shop.Proxy(lab.Everything)) }() // it ends with the program
	t.Logf("The map is at http://%s. Press Ctrl-C to end the lab.", listener.Addr())
	defer shop.Crowd(1)()
	<-ctx.Done()
}
