package dataset

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
)

// FingerprintFile is the name, in a run's folder, of what its model has seen.
const FingerprintFile = "fingerprints.bin"

const (
	seenMagic   = "SULCUSFP"
	seenVersion = 2
)

// Fingerprints are those of some pictures.
type Fingerprints []Fingerprint

// A Checksum stands for a patient's ID, or for a model's file.
type Checksum uint64

// ChecksumOf gives the start of a SHA-256.
func ChecksumOf(data []byte) Checksum {
	sum := sha256.Sum256(data)
	return Checksum(binary.LittleEndian.Uint64(sum[:]))
}

// Seen is the pictures and patients that a model has learnt from. It shows who was in a data set, so it is as private as the set.
type Seen struct {
	Pictures Fingerprints
	Patients []Checksum
	// Partial is set if the model began as another, of which this is not known.
	Partial bool
	// Model is the file that this is of. It is zero in version 1, and inside that file itself.
	Model Checksum
}

// Seen lists the given items of a fingerprinted set.
func (s *Set) Seen(items []int) (seen Seen) {
	for _, i := range items {
		item := &s.Items[i]
		if seen.Pictures = append(seen.Pictures, item.Fingerprint); item.Patient != "" {
			seen.Patients = append(seen.Patients, ChecksumOf([]byte(item.Patient)))
		}
	}
	seen.Patients = lo.Uniq(seen.Patients)
	return seen
}

// And gives what either has seen.
func (s Seen) And(other Seen) Seen {
	return Seen{Pictures: slices.Concat(s.Pictures, other.Pictures), Patients: lo.Union(s.Patients, other.Patients), Partial: s.Partial || other.Partial}
}

// Recogniser returns a function that tells whether an item is a copy of a picture seen, and whether its ID is a seen patient's.
func (s Seen) Recogniser() func(*Item) (picture, patient bool) {
	index, patients := NewIndex(s.Pictures), lo.Keyify(s.Patients)
	return func(item *Item) (bool, bool) {
		return index.Contains(&item.Fingerprint), item.Patient != "" && lo.HasKey(patients, ChecksumOf([]byte(item.Patient)))
	}
}

type seenHeader struct{ Version, Pictures uint32 }

// seenRest follows the header from version 2.
type seenRest struct {
	Patients uint32
	Partial  bool
	Model    Checksum
}

// MarshalBinary writes a magic word, the headers, the patients and the pictures.
func (s Seen) MarshalBinary() (data []byte, err error) {
	data = []byte(seenMagic)
	for _, part := range []any{seenHeader{seenVersion, uint32(len(s.Pictures))}, seenRest{uint32(len(s.Patients)), s.Partial, s.Model}, s.Patients} {
		if data, err = binary.Append(data, binary.LittleEndian, part); err != nil {
			return nil, err
		}
	}
	data = slices.Grow(data, len(s.Pictures)*printSize)
	for i := range s.Pictures {
		for _, value := range &s.Pictures[i] {
			data = append(data, byte(value))
		}
	}
	return data, nil
}

// UnmarshalBinary reads what MarshalBinary wrote, in any version.
func (s *Seen) UnmarshalBinary(data []byte) error {
	data, ok := bytes.CutPrefix(data, []byte(seenMagic))
	read := func(part any) bool {
		n, err := binary.Decode(data, binary.LittleEndian, part)
		data = data[n:]
		return err == nil
	}
	var header seenHeader
	var rest seenRest
	switch {
	case !ok || !read(&header):
		return errors.New("not a list of fingerprints")
	case header.Version < 1 || header.Version > seenVersion:
		return fmt.Errorf("the fingerprints have version %d and this program reads up to version %d; use the Sulcus that wrote them", header.Version, seenVersion)
	case header.Version > 1 && !read(&rest), int64(len(data)) != int64(header.Pictures)*printSize+8*int64(rest.Patients):
		return fmt.Errorf("the fingerprints are damaged: %d are declared, in %d bytes", header.Pictures, len(data))
	}
	*s = Seen{make(Fingerprints, header.Pictures), make([]Checksum, rest.Patients), rest.Partial, rest.Model}
	read(s.Patients)
	for i, value := range data {
		s.Pictures[i/printSize][i%printSize] = int8(value)
	}
	return nil
}
