package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/storage/admin"
	"github.com/svcmap/svcmap/internal/storage/admin/backup"
)

func describeBackup(from *backup.Reader) string {
	return fmt.Sprintf("%s, as of %s", admin.Describe(from.Contents), render.Time(from.Taken))
}

func verifyBackup(from *backup.Reader) error { return from.Verify() }

// readBackup takes - for standard input.
func readBackup(path string, use func(*backup.Reader) error) (from *backup.Reader, err error) {
	in := os.Stdin
	if path != "-" {
		if in, err = os.Open(path); err != nil {
			return nil, failed(err)
		}
		defer in.Close()
	}
	if from, err = backup.Open(in); err == nil {
		err = use(from)
	}
	return from, failed(err)
}

func backupCommand() *cobra.Command {
	var server serverFlags
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save one instant of a running server's store and blobs",
		Long:  "Write a backup to a new FILE (- is standard output), and check it on the way. Ingestion goes on. It needs the admin token.",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			c, err := server.client()
			if err != nil {
				return err
			}
			var from *backup.Reader
			err = writeWhole(files[0], func(out io.Writer) (err error) {
				from, err = download(untilSignal(command.Context()), c, out)
				return err
			})
			if err == nil {
				fmt.Fprintf(os.Stderr, "Backed up %s.\n", describeBackup(from))
			}
			return blame(err)
		},
	}
	server.add(command.Flags())
	return command
}

func download(ctx context.Context, c *client.Client, out io.Writer) (*backup.Reader, error) {
	stream, err := c.Open(ctx, http.MethodPost, admin.BackupPath, nil, nil, nil)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	from, err := backup.Open(io.TeeReader(stream, out))
	if err != nil {
		return nil, err
	}
	return from, from.Verify()
}

// writeWhole gives the file its name only once all of it is on disk.
func writeWhole(path string, write func(io.Writer) error) error {
	if path == "-" {
		return write(os.Stdout)
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already; name a new file", path)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	file, err := os.CreateTemp(folder.Name(), filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return folder.Sync()
}

func restoreCommand() *cobra.Command {
	var target serveFlags
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty folder or database from a backup",
		Long: "Restore FILE (- is standard input) into the store and blobs that the flags name, as they do for `svcmap serve`. " +
			"Both must be empty, and no server is needed. If it is interrupted, run it again.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			// A file can be read twice, so a damaged one need not leave half a store behind.
			if info, err := os.Stat(files[0]); err == nil && info.Mode().IsRegular() {
				if _, err := readBackup(files[0], verifyBackup); err != nil {
					return err
				}
			}
			from, err := readBackup(files[0], func(from *backup.Reader) error { return target.Restore(command.Context(), from) })
			if err == nil {
				fmt.Printf("Restored %s.\n", describeBackup(from))
			}
			return err
		},
	}
	flags := command.Flags()
	target.addStore(flags)
	target.addBlobs(flags)
	flags.Lookup("archive-every").Hidden = true
	return command
}
