// Package kube reduces Kubernetes objects to facts. It has no I/O, and serves files and watches alike.
package kube

import (
	"strings"
	"time"
)

// The kinds that matter.
const (
	PodKind     = "Pod"
	ServiceKind = "Service"
	SliceKind   = "EndpointSlice"
	NodeKind    = "Node"
)

// Object has the fields that matter of all four kinds. It decodes from JSON and from YAML.
type Object struct {
	Metadata Metadata
	Spec     spec
	Status   status
	// Endpoints and Ports are those of a slice.
	Endpoints []struct {
		Addresses []string
		Zone      string
	}
	Ports []struct{ Port uint16 }
}

// Metadata names an object.
type Metadata struct {
	Name, Namespace, UID string
	GenerateName         string `yaml:"generateName"`
	ResourceVersion      string `yaml:"resourceVersion"`
	CreationTimestamp    stamp  `yaml:"creationTimestamp"`
	Labels               map[string]string
	OwnerReferences      []owner `yaml:"ownerReferences"`
}

type owner struct {
	Kind, Name string
	Controller bool
}

type spec struct {
	NodeName       string `yaml:"nodeName"`
	ServiceAccount string `json:"serviceAccountName" yaml:"serviceAccountName"`
	HostNetwork    bool   `yaml:"hostNetwork"`
	Containers     []container
	InitContainers []container `yaml:"initContainers"`

	Type        string
	ClusterIP   string   `yaml:"clusterIP"`
	ClusterIPs  []string `yaml:"clusterIPs"`
	ExternalIPs []string `yaml:"externalIPs"`
	Selector    map[string]string
	Ports       []servicePort
}

type container struct{ Ports []containerPort }

type containerPort struct {
	Name          string
	ContainerPort uint16 `yaml:"containerPort"`
	HostPort      uint16 `yaml:"hostPort"`
}

type servicePort struct {
	Port uint16
	// TargetPort is a number, or the name of a container's port.
	TargetPort any `yaml:"targetPort"`
}

type ip struct{ IP string }

type status struct {
	Phase      string
	HostIP     string `yaml:"hostIP"`
	PodIP      string `yaml:"podIP"`
	PodIPs     []ip   `yaml:"podIPs"`
	StartTime  stamp  `yaml:"startTime"`
	Conditions []struct {
		Type, Status       string
		LastTransitionTime stamp `yaml:"lastTransitionTime"`
	}
	ContainerStatuses     []containerStatus `yaml:"containerStatuses"`
	InitContainerStatuses []containerStatus `yaml:"initContainerStatuses"`

	Addresses    []struct{ Type, Address string }
	LoadBalancer struct{ Ingress []ip } `yaml:"loadBalancer"`
}

type containerStatus struct {
	RestartCount int `yaml:"restartCount"`
	State        struct{ Running, Terminated run }
}

type run struct {
	StartedAt  stamp `yaml:"startedAt"`
	FinishedAt stamp `yaml:"finishedAt"`
}

// stamp is in Unix seconds, and zero if absent.
type stamp int64

// UnmarshalText reads RFC 3339, in which YAML libraries put a space for the T.
func (s *stamp) UnmarshalText(text []byte) error {
	at, err := time.Parse(time.RFC3339, strings.Replace(string(text), " ", "T", 1))
	*s = stamp(max(at.Unix(), 0))
	return err
}
