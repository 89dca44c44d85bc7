package kubewatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/svcmap/svcmap/internal/inventory/kube"
)

const (
	pageSize     = 500
	pageTimeout  = 2 * time.Minute
	watchTimeout = 5 * time.Minute
)

type resource struct{ kind, path, labelSelector string }

func resources() []resource {
	return []resource{
		{kube.PodKind, "/api/v1/pods", ""},
		{kube.ServiceKind, "/api/v1/services", ""},
		{kube.NodeKind, "/api/v1/nodes", ""},
		// The slices of Services with selectors change with every pod, and say nothing that the pods do not.
		{kube.SliceKind, "/apis/discovery.k8s.io/v1/endpointslices", "endpointslice.kubernetes.io/managed-by!=endpointslice-controller.k8s.io"},
	}
}

// follower lists and watches one kind.
type follower struct {
	*Watcher
	resource
	part int
	// version is where to go on watching, or empty if a listing must come first.
	version string
}

// refusal is a Status object.
type refusal struct {
	Code    int
	Message string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the API server answered %d %s: %.300s", r.Code, http.StatusText(r.Code), r.Message)
}

// follow returns nil when a watch ends as it should, or must be replaced by a listing.
func (f *follower) follow(ctx context.Context) (err error) {
	if f.version == "" {
		f.Lost(f.part, nil)
		err = f.list(ctx)
	}
	if err == nil {
		err = f.watch(ctx)
	}
	// 410 is a version that is too old. One that is too new, as after a restore of etcd, gets 504.
	if refused, ok := errors.AsType[*refusal](err); ok && (refused.Code == http.StatusGone || refused.Code == http.StatusGatewayTimeout) {
		f.version = ""
		f.Lost(f.part, nil)
		if refused.Code == http.StatusGone {
			return nil
		}
	}
	return err
}

func (f *follower) list(ctx context.Context) error {
	keys := map[string]bool{}
	names := map[string]bool{}
	for next := ""; ; {
		var page struct {
			Metadata struct{ ResourceVersion, Continue string }
			Items    []kube.Object
		}
		query := url.Values{"limit": {strconv.Itoa(pageSize)}, "continue": {next}}
		if err := f.get(ctx, query, pageTimeout, func(body *json.Decoder) error { return body.Decode(&page) }); err != nil {
			return err
		}
		if page.Metadata.ResourceVersion == "" {
			return fmt.Errorf("the answer to %s is no Kubernetes list", f.path)
		}
		f.Change(func() {
			for i := range page.Items {
				o := &page.Items[i]
				keys[o.Key()] = true
				names[o.Metadata.Name] = true
				f.cluster.Put(f.kind, o, 0)
			}
		})
		if next = page.Metadata.Continue; next == "" {
			f.Change(func() { f.cluster.Keep(f.kind, keys, names) })
			f.version = page.Metadata.ResourceVersion
			return nil
		}
	}
}

func (f *follower) watch(ctx context.Context) error {
	query := url.Values{
		"watch": {"true"}, "resourceVersion": {f.version}, "allowWatchBookmarks": {"true"},
		"timeoutSeconds": {strconv.Itoa(int(watchTimeout.Seconds()))},
	}
	return f.get(ctx, query, watchTimeout+30*time.Second, func(body *json.Decoder) error {
		f.Current(f.part)
		for {
			var event struct {
				Type   string
				Object json.RawMessage
			}
			if err := body.Decode(&event); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := f.take(event.Type, event.Object); err != nil {
				return err
			}
		}
	})
}

func (f *follower) take(event string, text []byte) error {
	if event == "ERROR" {
		refused := &refusal{}
		return errors.Join(json.Unmarshal(text, refused), refused)
	}
	var o kube.Object
	if err := json.Unmarshal(text, &o); err != nil {
		return err
	}
	f.version = o.Metadata.ResourceVersion
	switch event {
	case "ADDED", "MODIFIED":
		f.Change(func() { f.cluster.Put(f.kind, &o, f.now().Unix()) })
	case "DELETED":
		f.Change(func() { f.cluster.Delete(f.kind, &o, f.now().Unix()) })
	}
	return nil
}

func (f *follower) get(ctx context.Context, query url.Values, timeout time.Duration, read func(*json.Decoder) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	query.Set("labelSelector", f.labelSelector)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.server.JoinPath(f.path).String()+"?"+query.Encode(), http.NoBody)
	if err != nil {
		return err
	}
	response, err := f.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the wrapper has the query, which would make each failure a new one
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		refused := &refusal{}
		_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(refused) // a proxy may answer in any form
		refused.Code = response.StatusCode
		return refused
	}
	return read(json.NewDecoder(response.Body))
}
