package scan

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"

	"sulcus/internal/inflate"
)

const gzipMagic = "\x1f\x8b\x08"

// gunzipped returns what a gzip file holds.
func gunzipped(file File) File {
	inner := file
	inner.Size, inner.packedSize, inner.onDisk = -1, file.Size, false
	inner.unpack = func(limit int64) []byte { return gunzipAtOnce(file, limit) }
	inner.Open = func() (io.ReadCloser, error) {
		packed, err := file.Open()
		if err != nil {
			return nil, err
		}
		unpacked, err := gzip.NewReader(bufio.NewReaderSize(packed, 32<<10))
		if err != nil {
			closeQuietly(packed)
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{unpacked, packed}, nil
	}
	return inner
}

// gunzipAtOnce unpacks the usual file of one member, whose last eight bytes are its checksum and size.
func gunzipAtOnce(file File, limit int64) []byte {
	packed, err := file.ReadAll()
	rest := bytes.NewBuffer(packed)
	if err != nil || new(gzip.Reader).Reset(rest) != nil || rest.Len() < 8 {
		return nil
	}
	stream := rest.Next(rest.Len() - 8)
	return inflateAtOnce(stream, int64(binary.LittleEndian.Uint32(rest.Bytes()[4:])), limit, binary.LittleEndian.Uint32(rest.Bytes()))
}

func inflateAtOnce(stream []byte, size, limit int64, checksum uint32) []byte {
	if size > min(limit, maxInflated(int64(len(stream)))) {
		return nil
	}
	data := make([]byte, size)
	if used, err := inflate.Fill(data, stream); err != nil || used != len(stream) || crc32.ChecksumIEEE(data) != checksum {
		return nil
	}
	return data
}

// maxInflated bounds what deflate can unpack from so many bytes.
func maxInflated(packed int64) int64 { return inflate.MaxRatio * packed }
