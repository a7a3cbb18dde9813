package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
)

// Digest changes when a file's content, a name, a label, a fold or who shares a patient does, and not when the set moves.
func (s *Set) Digest() (string, error) {
	runs := s.byOrigin(s.All())
	contents := make([][]byte, len(runs))
	err := parallel(context.Background(), len(runs), func(run int) error {
		item, sum := &s.Items[runs[run][0]], sha256.New()
		files := item.image.files
		if item.mask != nil {
			files = slices.Concat(files, item.mask.files)
		}
		for _, file := range files {
			content, err := file.Open()
			if err != nil {
				return err
			}
			_, err = io.Copy(sum, content)
			if _ = content.Close(); err != nil {
				return fmt.Errorf("%s: %w", file.Name, err)
			}
		}
		contents[run] = sum.Sum(nil)
		return nil
	})
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	patients := map[string]int{"": 0}
	for run, items := range runs {
		for _, i := range items {
			item := &s.Items[i]
			if _, ok := patients[item.Patient]; !ok {
				patients[item.Patient] = len(patients)
			}
			fmt.Fprintf(sum, "%d %q %q %d %d %x\n", item.Source, item.Name, s.Classes[item.Label], patients[item.Patient], item.Fold, contents[run])
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
