// Codecs times our decoders against the codecs behind pydicom, and against Pillow, h5py, SciPy and
// image/jpeg, on one thread and on real frames held in memory. It needs SULCUS_DATA.
package main

import (
	"bytes"
	_ "embed"
	"flag"
	"fmt"
	stdjpeg "image/jpeg"
	"log"
	"runtime"

	"sulcus/bench/internal/duel"
	"sulcus/internal/codec/jpeg"
	"sulcus/internal/codec/jpeg2000"
	"sulcus/internal/codec/jpegls"
	"sulcus/internal/codec/rle"
	"sulcus/internal/matfile"
)

//go:embed peer.py
var peerScript string

var rounds = flag.Int("rounds", 15, "timed rounds, after one to warm up")

const limit = 1 << 26

type job struct {
	Name, Codec, Peer string
	Streams           [][]byte
}

// A decoder makes a side that decodes all the streams of a job.
type decoder func(job) duel.Side

func decoderOf[T any](decode func([]byte, int) (T, error)) decoder {
	return func(j job) duel.Side {
		return duel.Timed(func() error {
			for _, stream := range j.Streams {
				if _, err := decode(stream, limit); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

var ours = map[string]decoder{
	"luma": decoderOf(jpeg.DecodeLuma), "jpeg": decoderOf(jpeg.Decode), "jpegls": decoderOf(jpegls.Decode), "jpeg2000": decoderOf(jpeg2000.Decode),
	"rle": decoderOf(rle.Frame{Width: 512, Height: 512, Components: 1, BitsAllocated: 16}.Decode),
	"mat": decoderOf(func(data []byte, limit int) ([]int16, error) {
		root, err := matfile.Open(data, limit)
		if err != nil {
			return nil, err
		}
		return matfile.Values[int16](root.Field("cjdata", "image"))
	}),
}

var standardLibrary = decoderOf(func(data []byte, _ int) (any, error) { return stdjpeg.Decode(bytes.NewReader(data)) })

func main() {
	log.SetFlags(0)
	flag.Parse()
	runtime.GOMAXPROCS(1)
	fmt.Println("| Format | Sulcus, ms a frame | Peer | Peer, ms a frame | Sulcus is faster by |\n|---|---|---|---|---|")
	if err := duel.EachJob(peerScript, nil, race); err != nil {
		log.Fatal(err)
	}
}

func race(j job, peer duel.Side) error {
	err := duel.Race(j.Name, len(j.Streams), *rounds, ours[j.Codec](j), j.Peer, peer)
	if err == nil && j.Codec == "luma" {
		err = duel.Race(j.Name, len(j.Streams), *rounds, ours[j.Codec](j), "image/jpeg", standardLibrary(j))
	}
	return err
}
