package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/engines"
	"github.com/svcmap/svcmap/test/testenv"
)

// The store to move has values that do not compress, of about the size of a node's block.
const storedValues, storedValueSize = 256_000, 1000

// storeOperations times the status, a backup, restores and a migration.
func storeOperations(b *bench) error {
	return once(func(t testing.TB) {
		postgres := testenv.StartPostgres(t)
		file := filepath.Join(t.TempDir(), "backup")
		server := b.newServer(t)
		fillStore(t, server.Args[2])
		server.Start()
		at := "--server=" + server.URL
		for _, step := range [][]string{
			{"status of Pebble", "status", at},
			{"backup of Pebble", "backup", file, at},
			{"verify the backup", "verify", file},
			{"restore to Pebble", "restore", file, "--data", t.TempDir()},
			{"restore to PostgreSQL", "restore", file, "--store", postgres.NewDatabase()},
			{"copy and compare", "migrate", "start", "--target", postgres.URL, at},
			{"promote", "migrate", "promote", at},
			{"retire", "migrate", "retire", at},
			{"status of PostgreSQL", "status", at},
			{"backup of PostgreSQL", "backup", file + "2", at},
		} {
			command := exec.Command(b.svcmap, append([]string{"store"}, step[1:]...)...)
			before := server.Metric("process_cpu_seconds_total")
			began := time.Now()
			output, err := command.CombinedOutput()
			require.NoError(t, err, "%s", output)
			wall := time.Since(began)
			own := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			fmt.Printf("  %-24s %7.3f s wall %7.3f s CPU of svcmap, for %d MB\n",
				step[0], wall.Seconds(), own.Seconds()+server.Metric("process_cpu_seconds_total")-before, storedValues*storedValueSize/million)
		}
	})
}

func fillStore(t testing.TB, folder string) {
	store, err := engines.Open(t.Context(), engines.Config{DataDir: folder})
	require.NoError(t, err)
	const each = storedValues / layout.Partitions
	for partition := range layout.Partitions {
		batch := sinks.Batch{ID: layout.ID(partition)}
		noise := conformance.Noise(byte(partition), each*storedValueSize)
		for i := range each {
			batch.Puts = append(batch.Puts, sinks.Entry{Key: fmt.Appendf(nil, "service-%08d", i), Value: noise[i*storedValueSize:][:storedValueSize]})
		}
		require.NoError(t, store.Write(t.Context(), "benchmark", batch))
	}
	require.NoError(t, store.Close())
}
