package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/engines"
	"github.com/svcmap/svcmap/sinks/memory"
	"github.com/svcmap/svcmap/sinks/routed"
	"github.com/svcmap/svcmap/test/testenv"
)

type site struct {
	testing.TB
	store *engines.Store
	files *Blobs
}

func over(t testing.TB, store *engines.Store, files blobs.Store) site {
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	if files == nil {
		files = blobs.InStore{Store: store}
	}
	return site{t, store, &Blobs{Store: files, Shared: store}}
}

func inMemory(t testing.TB) site {
	router, err := routed.Open(t.Context(), routed.Engine{Engine: memory.New()}, nil, nil)
	require.NoError(t, err)
	return over(t, engines.Over(router), nil)
}

func at(t testing.TB, target Target) site {
	store, err := engines.Open(t.Context(), target.Store)
	require.NoError(t, err)
	return over(t, store, target.Blobs)
}

func folder(t testing.TB) Target {
	return Target{Store: engines.Config{DataDir: t.TempDir()}, Blobs: blobs.Folder(t.TempDir())}
}

func (s site) fill(seed uint64, largest int) site {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range byte(12) {
		value := conformance.Noise(i, 1+random.IntN(largest))
		batch := sinks.Batch{ID: string([]byte{0xff, i % 3}), Puts: []sinks.Entry{{Key: conformance.Noise(i, 1+random.IntN(20)), Value: value}}}
		require.NoError(s, s.store.Write(s.Context(), fmt.Sprint("namespace", random.IntN(4)), batch))
		require.NoError(s, s.files.Put(s.Context(), fmt.Sprint("cold/network/", i%3), value))
	}
	return s
}

func (s site) backup() []byte {
	var out bytes.Buffer
	require.NoError(s, Write(s.Context(), &out, s.store, s.files))
	return out.Bytes()
}

func (s site) contents() map[string]string {
	all := map[string]string{}
	spaces, err := s.store.Router.Spaces(s.Context())
	require.NoError(s, err)
	for _, space := range slices.DeleteFunc(spaces, func(space sinks.Space) bool { return !Holds(space.Namespace) }) {
		for entry, err := range sinks.All(s.Context(), s.store, space.Namespace, space.ID, sinks.Range{}) {
			require.NoError(s, err)
			all[fmt.Sprintf("%q %q", space, entry.Key)] = string(entry.Value)
		}
	}
	names, err := s.files.List(s.Context(), "", AfterAllNames)
	require.NoError(s, err)
	for _, name := range names {
		content, err := s.files.Get(s.Context(), name)
		require.NoError(s, err)
		all[name] = string(content)
	}
	return all
}

func verify(data []byte) error {
	from, err := Open(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return from.Verify()
}

func restore(t testing.TB, data []byte, target Target) error {
	from, err := Open(bytes.NewReader(data))
	require.NoError(t, err)
	return from.Restore(t.Context(), target)
}

func TestAcrossEngines(t *testing.T) {
	server := testenv.StartPostgres(t)
	spread := func() Target {
		return Target{Store: engines.Config{URLs: []string{server.NewDatabase(), server.NewDatabase()}}}
	}
	t.Run("there and back", func(t *testing.T) {
		from := at(t, folder(t)).fill(1, 600<<10)
		want := from.contents()
		require.Len(t, want, 15)
		for _, target := range []Target{spread(), folder(t)} {
			require.NoError(t, restore(t, from.backup(), target))
			from = at(t, target)
			require.Equal(t, want, from.contents())
		}
	})
	t.Run("busy databases", func(t *testing.T) { backupsShowOneInstant(at(t, spread())) })
	t.Run("busy folder", func(t *testing.T) { backupsShowOneInstant(at(t, folder(t))) })
}

// The writer does as the cold tier does: it writes a blob, refers to it from each id in turn, and deletes the one before.
func backupsShowOneInstant(s site) {
	const ids = 6
	step := func(n int) error {
		err := s.files.Put(s.Context(), fmt.Sprint("blob/", n), []byte("content"))
		for id := 0; id < ids && err == nil; id++ {
			err = s.store.Write(s.Context(), "refs", sinks.Batch{ID: fmt.Sprint(id), Puts: conformance.Pairs("n", fmt.Sprint(n))})
		}
		return errors.Join(err, s.files.Delete(s.Context(), fmt.Sprint("blob/", n-1)), s.files.Sweep(s.Context()))
	}
	require.NoError(s, step(0))
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for n := 1; ctx.Err() == nil && err == nil; n++ {
			err = step(n)
		}
		return err
	})
	for seen := map[int]bool{}; len(seen) < 8; {
		from, err := Open(bytes.NewReader(s.backup()))
		require.NoError(s, err)
		copied := inMemory(s)
		require.NoError(s, from.CopyTo(s.Context(), copied.store, copied.files))
		all := copied.contents()
		var refs [ids]int
		for id := range refs {
			refs[id], _ = strconv.Atoi(all[fmt.Sprintf(`{"refs" "%d"} "n"`, id)])
			require.True(s, refs[id] <= refs[max(id-1, 0)] && refs[id] >= refs[0]-1, refs)
			require.Contains(s, all, fmt.Sprint("blob/", refs[id]))
		}
		require.NotContains(s, all, fmt.Sprint("blob/", refs[ids-1]+2), "a blob from after the instant")
		seen[refs[0]] = true
	}
	stop()
	require.NoError(s, errors.Join(writer.Wait(), s.files.Sweep(s.Context())))
	left, err := s.files.Store.List(s.Context(), "", AfterAllNames)
	require.NoError(s, err)
	require.Len(s, left, 1)
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	data := inMemory(t).fill(2, 40).backup()
	require.NoError(t, verify(data))
	for i := range data {
		require.ErrorIs(t, verify(data[:i]), ErrCutOff, i)
		changed := slices.Clone(data)
		changed[i] ^= 1 << (i % 8)
		require.Error(t, verify(changed), i)
	}
	require.ErrorIs(t, verify(slices.Concat(data, data)), ErrDamaged)
	require.ErrorIs(t, verify([]byte("svcmap backup 2\n...")), ErrVersion)
	require.ErrorIs(t, verify([]byte("\x1f\x8b")), ErrNotABackup)
	require.ErrorContains(t, verify(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))), "text mode")
}

func forge(t testing.TB, format uint32, records ...*messages.BackupRecord) []byte {
	out := bytes.NewBufferString(firstLine)
	w := &frameWriter{out: out}
	header := &messages.BackupRecord{Content: &messages.BackupRecord_Header{Header: &messages.BackupHeader{StoreFormat: format}}}
	end := &messages.BackupRecord{Content: &messages.BackupRecord_End{End: &messages.BackupEnd{}}}
	for _, record := range slices.Concat([]*messages.BackupRecord{header}, records, []*messages.BackupRecord{end}) {
		require.NoError(t, w.write(record))
	}
	return out.Bytes()
}

func TestRecordsThatSvcmapDoesNotWriteAreRefused(t *testing.T) {
	for format := uint32(1); format <= engines.FormatVersion; format++ {
		require.NoError(t, restore(t, forge(t, format), folder(t)))
	}
	require.ErrorIs(t, verify(forge(t, 0)), ErrVersion)
	require.ErrorIs(t, verify(forge(t, engines.FormatVersion+1)), ErrVersion)
	for _, record := range []*messages.BackupRecord{
		{},
		{Content: &messages.BackupRecord_Blob{Blob: &messages.BackupBlob{Name: "../outside"}}},
		{Content: &messages.BackupRecord_Entries{Entries: &messages.BackupEntries{Namespace: []byte("_store")}}},
		{Content: &messages.BackupRecord_Entries{Entries: &messages.BackupEntries{Keys: [][]byte{{1}}}}},
	} {
		require.ErrorIs(t, verify(forge(t, engines.FormatVersion, record)), ErrDamaged)
	}
}

func TestAnInterruptedRestoreOpensOnlyWhenFinished(t *testing.T) {
	source := inMemory(t).fill(3, 1000)
	target := folder(t)
	data := source.backup()
	for _, size := range []int{100, len(data) / 2, len(data) - 1} {
		require.ErrorIs(t, restore(t, data[:size], target), ErrCutOff)
		_, err := engines.Open(t.Context(), target.Store)
		require.ErrorIs(t, err, routed.ErrRestoring)
	}
	require.ErrorContains(t, restore(t, source.backup(), target), "holds an unfinished restore of")
	require.NoError(t, restore(t, data, target))
	require.ErrorContains(t, restore(t, data, target), "is not empty")
	require.ErrorContains(t, restore(t, data, Target{Store: folder(t).Store, Blobs: target.Blobs}), "already holds blobs")
	require.Equal(t, source.contents(), at(t, target).contents())
}

func TestAStoreInUseIsNotOverwritten(t *testing.T) {
	target := folder(t)
	require.NoError(t, at(t, target).fill(4, 10).store.Close())
	require.ErrorContains(t, restore(t, inMemory(t).backup(), Target{Store: target.Store}), "is not empty")
	require.Len(t, at(t, target).contents(), 15)
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestABackupThatLostItsHoldFails(t *testing.T) {
	s := inMemory(t).fill(5, 10)
	writes := 0
	var out bytes.Buffer
	err := Write(t.Context(), io.MultiWriter(&out, writerFunc(func([]byte) {
		writes++
		if writes == 3 {
			require.NoError(t, s.store.Write(t.Context(), namespace, sinks.Batch{ID: id, Deletes: []sinks.Range{{}}}))
		}
	})), s.store, s.files)
	require.ErrorContains(t, err, "lapsed")
	require.ErrorContains(t, verify(out.Bytes()), "the server failed: the backup's hold")
}

func TestTheHoldOfADeadMemberExpires(t *testing.T) {
	s := inMemory(t)
	require.NoError(t, s.store.Write(t.Context(), namespace, sinks.Swap(id, []byte(holdPrefix+"dead"), nil, []byte{noChanges, 2})))
	require.NoError(t, s.files.Put(t.Context(), "name", []byte("content")))
}

func FuzzVerify(f *testing.F) {
	valid := forge(f, engines.FormatVersion, &messages.BackupRecord{Content: &messages.BackupRecord_Blob{Blob: &messages.BackupBlob{Name: "a"}}})
	f.Add(valid)
	f.Fuzz(func(t *testing.T, data []byte) { require.Equal(t, bytes.Equal(data, valid), verify(data) == nil) })
}
