package dataset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
)

// FingerprintFile is the name, in a run's folder, of the fingerprints of the slices that its model has seen.
const FingerprintFile = "fingerprints.bin"

const (
	fingerprintMagic   = "SULCUSFP"
	fingerprintVersion = 1
)

// Fingerprints is a list that can be stored. It shows who was in a data set, so it is as private as the set.
type Fingerprints []Fingerprint

// Fingerprints lists those of the given items of a prepared set.
func (s *Set) Fingerprints(items []int) Fingerprints {
	prints := make(Fingerprints, len(items))
	for n, i := range items {
		prints[n] = s.Items[i].Fingerprint
	}
	return prints
}

type fingerprintHeader struct{ Version, Count uint32 }

// MarshalBinary writes a magic word, a version, a count and the fingerprints.
func (f Fingerprints) MarshalBinary() ([]byte, error) {
	data, err := binary.Append([]byte(fingerprintMagic), binary.LittleEndian, fingerprintHeader{fingerprintVersion, uint32(len(f))})
	if err != nil {
		return nil, err
	}
	data = slices.Grow(data, len(f)*printSize)
	for i := range f {
		for _, value := range &f[i] {
			data = append(data, byte(value))
		}
	}
	return data, nil
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (f *Fingerprints) UnmarshalBinary(data []byte) error {
	var header fingerprintHeader
	data, ok := bytes.CutPrefix(data, []byte(fingerprintMagic))
	n, err := binary.Decode(data, binary.LittleEndian, &header)
	switch {
	case !ok || err != nil:
		return errors.New("not a list of fingerprints")
	case header.Version != fingerprintVersion:
		return fmt.Errorf("the fingerprints have version %d and this program reads version %d; use the Sulcus that wrote them", header.Version, fingerprintVersion)
	case int64(len(data)-n) != int64(header.Count)*printSize:
		return fmt.Errorf("the fingerprints are damaged: %d are declared, in %d bytes", header.Count, len(data)-n)
	}
	*f = make(Fingerprints, header.Count)
	for i, value := range data[n:] {
		(*f)[i/printSize][i%printSize] = int8(value)
	}
	return nil
}

// ReadFingerprints reads a FingerprintFile.
func ReadFingerprints(path string) (Fingerprints, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var prints Fingerprints
	if err := prints.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return prints, nil
}
