package metrics

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseRemote(f *testing.F) {
	f.Add("https://user:word@[::1]:9090/metrics?key=hush#namespace=shop&a.b=c%20d")
	f.Fuzz(func(t *testing.T, text string) {
		remote, err := ParseRemote(text)
		if err != nil {
			return
		}
		shown, err := url.Parse(remote.shown)
		require.NoError(t, err)
		require.Nil(t, shown.User, "a log would show the password")
		require.Empty(t, shown.RawQuery+shown.Fragment)
		again, err := ParseRemote(remote.url)
		require.NoError(t, err)
		require.Equal(t, remote.identity, again.identity)
	})
}
