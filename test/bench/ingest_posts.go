package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/test/testenv"
)

const posts, linesInPost, postSenders = 10_000, 20, 32

// ingestPosts times small requests with idempotency keys, as agents send them, to one server on PostgreSQL.
func ingestPosts(b *bench) error {
	var runs []usage
	for range b.runs {
		if err := once(func(t testing.TB) { runs = append(runs, b.postSmallBodies(t)) }); err != nil {
			return err
		}
	}
	fmt.Printf("  %.0f requests of %d lines a second from %d senders; %.0f µs of the server's CPU for each\n",
		median(runs, func(u usage) float64 { return posts / u.Wall }), linesInPost, postSenders,
		median(runs, func(u usage) float64 { return u.CPU / posts * 1e6 }))
	return nil
}

func (b *bench) postSmallBodies(t testing.TB) usage {
	server := b.serve(t, "--store", testenv.StartPostgres(t).URL)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: postSenders}}
	defer client.CloseIdleConnections()
	var senders errgroup.Group
	senders.SetLimit(postSenders)
	began := time.Now()
	for n := range posts {
		senders.Go(func() error { return postKeyed(client, server.URL, strconv.Itoa(n), smallBody(n, began)) })
	}
	require.NoError(t, senders.Wait())
	spent := spentBy(server, began)
	var packets uint64
	for _, edge := range server.Map().Edges {
		packets += edge.Network.Packets
	}
	require.EqualValues(t, posts*linesInPost, packets)
	return spent
}

// smallBody has records of one packet each, which no other body has.
func smallBody(n int, at time.Time) (body []byte) {
	for line := range linesInPost {
		body = fmt.Appendf(body, "2 1 eni-%d 10.0.0.%[1]d 10.0.1.%d %d 443 6 1 100 %d %[4]d ACCEPT OK\n",
			1+n%postSenders, 1+line, 33000+n, at.Unix())
	}
	return body
}

// postKeyed repeats a request while the server is busy.
func postKeyed(client *http.Client, server, key string, body []byte) error {
	for {
		request, err := http.NewRequest(http.MethodPost, server+"/v1/ingest", bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Idempotency-Key", key)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		answer, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		if response.StatusCode != http.StatusTooManyRequests {
			return fmt.Errorf("%s: %s", response.Status, answer)
		}
	}
}
