package engines

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/testenv"
)

func TestPasswordsAreSealedOrDropped(t *testing.T) {
	server := testenv.StartPostgres(t)
	guarded := []string{server.NewGuardedDatabase("hunter2") + "&password=hunter2"}
	conceal := func(config Config, urls []string) []string {
		concealed, err := dialer{keysOf(config)}.Conceal(t.Context(), urls)
		require.NoError(t, err)
		require.NotContains(t, strings.Join(concealed, ""), "hunter")
		return concealed
	}
	dial := func(config Config, urls []string) error {
		engine, err := dialer{keysOf(config)}.Dial(t.Context(), urls)
		if err != nil {
			return err
		}
		return engine.Close()
	}

	needless := []string{server.URL + "&password=hunter2&sslpassword=hunter2"}
	require.Equal(t, []string{server.URL}, conceal(Config{}, needless))

	data := t.TempDir()
	keyInData := Config{DataDir: data, KeyFile: filepath.Join(data, "key")}
	for _, keyless := range []Config{{URLs: []string{server.URL}}, keyInData} {
		_, err := dialer{keysOf(keyless)}.Conceal(t.Context(), guarded)
		require.ErrorIs(t, err, errNoKey)
	}

	oldStore := []string{server.URL + "&password=old"}
	sealed := conceal(Config{URLs: oldStore, Secret: "token"}, guarded)
	require.Equal(t, sealed, conceal(Config{}, sealed))
	require.NoError(t, dial(Config{URLs: oldStore}, sealed))
	require.NoError(t, dial(Config{Secret: "token"}, sealed))
	require.ErrorContains(t, dial(Config{}, sealed), "PGPASSFILE")

	server.NewGuardedDatabase("changed")
	t.Setenv("PGPASSWORD", "changed")
	require.NoError(t, dial(Config{Secret: "token"}, sealed))
	require.NoError(t, dial(Config{}, sealed))
}
