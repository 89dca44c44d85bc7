package servicemap

import "time"

// RequestPaths is the ways that traced requests took through a service.
type RequestPaths struct {
	Range
	Service  string        `json:"service"`
	Endpoint string        `json:"endpoint,omitempty"`
	Paths    []RequestPath `json:"paths"`
	Total    int           `json:"total" doc:"How many paths there are, whatever the limit."`
	Traces   int           `json:"traces" doc:"How many traces were read."`
	Sampled  bool          `json:"sampled" doc:"There were too many traces to read them all."`
	Status
}

// RequestPath leads from where a request began to a call that made no further one. A trace that fans out has several.
type RequestPath struct {
	Steps   []Step `json:"steps"`
	Traces  int    `json:"traces"`
	Errors  int    `json:"errors" doc:"In how many of the traces a call on the path failed."`
	Example string `json:"example" doc:"The id of one such trace."`
}

// Step is a node on a request's path.
type Step struct {
	Service  string `json:"service"`
	Endpoint string `json:"endpoint,omitempty"`
	Async    bool   `json:"async,omitempty" doc:"The step before does not wait for this one."`
}

// TraceExamples is traces that hold a call of one edge.
type TraceExamples struct {
	Range
	Source   string         `json:"source"`
	Target   string         `json:"target"`
	Examples []TraceExample `json:"examples"`
	Traces   int            `json:"traces" doc:"How many such traces were found, whatever the limit."`
	Sampled  bool           `json:"sampled" doc:"There were too many traces to read them all."`
	Status
}

// TraceExample is a trace, and its worst call on the edge.
type TraceExample struct {
	TraceID    string    `json:"trace_id"`
	Start      time.Time `json:"start"`
	DurationMS float64   `json:"duration_ms"`
	Error      bool      `json:"error"`
	Endpoint   string    `json:"endpoint,omitempty"`
}
