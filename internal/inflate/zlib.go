package inflate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
)

var errChecksum = errors.New("the zlib stream fails its checksum")

// FillZlib is [Fill] for a stream in zlib's wrapping (RFC 1950), whose checksum it verifies.
func FillZlib(dst, src []byte) error {
	const methodDeflate, presetDictionary = 8, 0x20
	if len(src) < 2 || src[0]&0x8f != methodDeflate || src[1]&presetDictionary != 0 || binary.BigEndian.Uint16(src)%31 != 0 {
		return ErrCorrupt
	}
	used, err := Fill(dst, src[2:])
	if err == nil && !bytes.HasPrefix(src[2+used:], binary.BigEndian.AppendUint32(nil, adler32.Checksum(dst))) {
		return errChecksum
	}
	return err
}
