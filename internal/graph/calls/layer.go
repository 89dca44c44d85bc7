// Package calls is the logic of the layers that see requests rather than packets: their edges, how those merge, and how
// they are read. It has no I/O, clock or goroutine.
package calls

// Layer is one kind of evidence. The values are stored.
type Layer uint32

// The layers.
const (
	Network Layer = iota
	IPC
	Trace
	// Layers is their number.
	Layers = 3
)

// CallLayers lists those that see requests.
func CallLayers() [2]Layer { return [2]Layer{IPC, Trace} }

func (l Layer) String() string { return [Layers]string{"network", "ipc", "trace"}[l] }
