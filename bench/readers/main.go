// Readers times the way from files on disk to float32 slices against pydicom, nibabel, h5py and Pillow, on one
// thread. Ours includes listing, grouping and turning upright. It needs SULCUS_DATA.
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"

	"sulcus/bench/internal/duel"
	"sulcus/internal/scan"
)

//go:embed peer.py
var peerScript string

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 15, "timed rounds, in which the sides take turns")
	flag.Parse()
	runtime.GOMAXPROCS(1)
	scratch, err := os.MkdirTemp("", "sulcus-readers")
	if err == nil {
		err = errors.Join(run(scratch, *rounds), os.RemoveAll(scratch))
	}
	if err != nil {
		log.Fatal(err)
	}
}

type job struct {
	Name, Peer string
	Paths      []string
}

func run(scratch string, rounds int) error {
	fmt.Println("| Files | Sulcus, ms | Peer | Peer, ms | Sulcus is faster by |\n|---|---|---|---|---|")
	return duel.EachJob(peerScript, []string{scratch}, func(j job, peer duel.Side) error {
		return duel.Race(j.Name, 1, rounds, duel.Timed(func() error { return readSlices(j.Paths) }), j.Peer, peer)
	})
}

func readSlices(paths []string) error {
	for found := range scan.Walk(scan.List(paths...)) {
		if found.Err != nil {
			return found.Err
		}
		for i := range found.Study.Len() {
			slice, err := found.Study.Slice(i)
			if err != nil {
				return err
			}
			slice.Recycle()
		}
	}
	return nil
}
