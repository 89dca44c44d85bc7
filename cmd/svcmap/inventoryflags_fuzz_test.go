package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzLiveSource(f *testing.F) {
	f.Add("./kubeconfig, Context = east,network=a=b")
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(text string) (values [3]string, err error) {
			err = parseLiveSource(text, &values[0], map[string]*string{"context": &values[1], "network": &values[2]})
			return values, err
		}
		values, err := parse(text)
		if err != nil {
			return
		}
		plain := values[0]
		for i, name := range []string{"context", "network"} {
			if values[i+1] != "" {
				plain += "," + name + "=" + values[i+1]
			}
		}
		again, err := parse(plain)
		require.NoError(t, err)
		require.Equal(t, values, again)
	})
}
