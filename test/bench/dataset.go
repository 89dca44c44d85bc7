package main

import (
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/svcmap/svcmap/internal/simulator"
)

const inventoryFile = "inventory.csv"

// dataset is a fleet, and the folder in which its files are cached.
type dataset struct {
	dir   string
	fleet *simulator.Fleet
	truth *simulator.Truth
}

// standard is the standard fleet's graph with the given number of records.
func standard(records int) simulator.Config {
	const recordsPerConnection = 4
	config := simulator.Standard()
	config.Connections = records / recordsPerConnection
	return config
}

// dataset makes sure that the fleet's folder holds its inventory and the named logs.
func (b *bench) dataset(config simulator.Config, logs ...string) (*dataset, error) {
	fleet, err := simulator.Generate(config)
	if err != nil {
		return nil, err
	}
	d, err := b.datasetIn(fmt.Sprint(fleet.Len()), fleet)
	if err != nil {
		return nil, err
	}
	err = d.cache(inventoryFile, fleet.WriteInventory)
	for _, name := range logs {
		err = errors.Join(err, d.cache(name, d.log(name)))
	}
	return d, err
}

// datasetIn gives the fleet a folder that holds nothing of another's.
func (b *bench) datasetIn(folder string, fleet *simulator.Fleet) (*dataset, error) {
	d := &dataset{dir: filepath.Join(b.data, folder), fleet: fleet, truth: fleet.Truth()}
	return d, d.dropStale()
}

func (d *dataset) path(name string) string { return filepath.Join(d.dir, name) }

// dropStale empties the folder if it was made for another fleet.
func (d *dataset) dropStale() error {
	digest := sha256.New()
	fmt.Fprint(digest, *d.truth)
	if err := d.fleet.WriteInventory(digest); err != nil {
		return err
	}
	stamp := filepath.Join(d.dir, fmt.Sprintf("fleet-%.8x", digest.Sum(nil)))
	if _, err := os.Stat(stamp); err == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(d.dir), os.MkdirAll(d.dir, 0o755), os.WriteFile(stamp, nil, 0o644))
}

// log writes the shuffled records in the format that a file name implies.
func (d *dataset) log(name string) func(io.Writer) error {
	if plain, zipped := strings.CutSuffix(name, ".gz"); zipped {
		return func(w io.Writer) error {
			zip := gzip.NewWriter(w)
			return errors.Join(d.log(plain)(zip), zip.Close())
		}
	}
	format := simulator.AWS
	if strings.HasSuffix(name, ".jsonl") {
		format = simulator.JSON
	}
	return func(w io.Writer) error { return d.fleet.WriteShuffled(w, format, 1) }
}

// cache writes a file unless it exists. An interrupted write never takes the file's name.
func (d *dataset) cache(name string, write func(io.Writer) error) error {
	path := d.path(name)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	fmt.Fprintln(os.Stderr, "  generating", path)
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	// Synced, so that writing it back does not disturb the first measurements.
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
