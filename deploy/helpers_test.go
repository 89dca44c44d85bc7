// Package deploy_test checks the deployment files with their own tools, and against the real binary.
package deploy_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/svcmap/svcmap/test/testenv"
)

const chart = "helm/svcmap"

// run returns the standard output of a program that must succeed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Require(t, program), args...)
	cmd.Stderr = &problems
	output, err := cmd.Output()
	require.NoError(t, err, "%s%s", output, &problems)
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// manifest is as much of a Kubernetes object as the tests look at.
type manifest struct {
	Kind     string
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Subjects []struct{ Name string }
	Spec     struct {
		Replicas *int
		Template struct {
			Spec struct {
				Account    string `yaml:"serviceAccountName"`
				Containers []container
				Volumes    []struct{ Name string }
			}
		}
	}
}

type container struct {
	Args           []string
	VolumeMounts   []mount `yaml:"volumeMounts"`
	StartupProbe   probe   `yaml:"startupProbe"`
	LivenessProbe  probe   `yaml:"livenessProbe"`
	ReadinessProbe probe   `yaml:"readinessProbe"`
}

type mount struct {
	Name      string
	MountPath string `yaml:"mountPath"`
}

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
}

// render returns the chart's objects by their kind.
func render(t *testing.T, args ...string) map[string]manifest {
	t.Helper()
	text := run(t, "helm", append([]string{"template", "svcmap", chart, "--kube-version=1.30.0"}, args...)...)
	objects := map[string]manifest{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var object manifest
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		objects[object.Kind] = object
	}
}
