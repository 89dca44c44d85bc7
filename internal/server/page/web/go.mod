// This file keeps the Go tools out of node_modules.
module page
