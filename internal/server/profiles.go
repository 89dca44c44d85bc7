package server

import (
	"net/http"
	"net/http/pprof"
)

// profilesPath starts the routes of Go's profiler. They show the process's memory, so they take the admin token.
const profilesPath = "/debug/pprof/"

// registerProfiles leaves out the command line, which may hold secrets.
func registerProfiles(mux *http.ServeMux) {
	mux.HandleFunc("GET "+profilesPath, pprof.Index)
	mux.HandleFunc("GET "+profilesPath+"profile", pprof.Profile)
	mux.HandleFunc("GET "+profilesPath+"trace", pprof.Trace)
}
