//go:build js

package main

import (
	"runtime"
	"runtime/debug"
)

// paceCollector puts off the first collection until after a usual model's first result, as the browser would have to
// compile the collector for it. It also keeps garbage from filling WebAssembly's 4 GB around a large model.
func paceCollector() {
	const (
		firstHeap = 48 << 20
		usualHeap = 4 << 20 // at which Go first collects, with a GOGC of 100
	)
	debug.SetMemoryLimit(3 << 30)
	usual := debug.SetGCPercent(100 * firstHeap / usualHeap)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
