// Package kubewatch follows a Kubernetes cluster through its API.
//
// It takes only credentials and transport from client-go, whose typed clients would hold whole pods in memory.
package kubewatch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/svcmap/svcmap/internal/inventory/fact"
	"github.com/svcmap/svcmap/internal/inventory/kube"
	"github.com/svcmap/svcmap/internal/inventory/streams"
)

// InCluster stands in place of a kubeconfig for the service account of the pod that the server runs in.
const InCluster = "in-cluster"

// Config names a cluster.
type Config struct {
	// Kubeconfig is a path or InCluster. No other file is looked for.
	Kubeconfig string
	// Context is one of the kubeconfig's, or empty for its current one.
	Context string
	// Network is that in which the cluster's addresses are unique. Empty means all.
	Network string
}

// Name is the same for the same cluster on every member.
func (c Config) Name() string { return streams.Name("kubernetes", c.Context, c.Network) }

// Watcher is safe for concurrent use.
type Watcher struct {
	*streams.State
	server *url.URL
	client *http.Client
	now    func() time.Time
	// cluster is guarded by State.
	cluster *kube.Cluster
}

// New reads the credentials, and makes no request.
func New(config Config, now func() time.Time) (*Watcher, error) {
	settings, err := load(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.Kubeconfig, err)
	}
	settings.UserAgent = "svcmap"
	w := &Watcher{now: now, cluster: kube.NewCluster(config.Name(), config.Network)}
	if w.server, _, err = rest.DefaultServerUrlFor(settings); err != nil {
		return nil, fmt.Errorf("%s: %w", config.Kubeconfig, err)
	}
	client, err := rest.HTTPClientFor(settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.Kubeconfig, err)
	}
	// The transport adds the credentials to every request, so a redirect would take them along.
	w.client = &http.Client{Transport: client.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	w.State = streams.NewState(config.Name(), w.server.Redacted(), len(resources()), func() []fact.Fact { return w.cluster.Facts() })
	return w, nil
}

func load(config Config) (*rest.Config, error) {
	if config.Kubeconfig == InCluster {
		return rest.InClusterConfig()
	}
	file, err := clientcmd.LoadFromFile(config.Kubeconfig)
	if runtime.IsNotRegisteredError(err) {
		return nil, errors.New("it is no kubeconfig; give the output of kubectl get with --inventory")
	}
	if err != nil {
		return nil, err
	}
	if err := clientcmd.ResolveLocalPaths(file); err != nil {
		return nil, err
	}
	settings, err := clientcmd.NewNonInteractiveClientConfig(*file, config.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("it has no current context; name one with ,context=NAME")
	}
	return settings, err
}

// Run follows the cluster until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var running sync.WaitGroup
	for part, r := range resources() {
		f := &follower{Watcher: w, resource: r, part: part}
		running.Go(func() { w.Repeat(ctx, part, f.follow) })
	}
	running.Wait()
	w.client.CloseIdleConnections()
}
