package bundle

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sulcus/assets"
	"sulcus/internal/progress"
)

// Gather reads and checks models, each a shipped one's name or a path, and a folder of samples.
// Without a folder it takes the phantom samples, and adds their model.
func Gather(models []string, samplesDir string, log *progress.Log) (o Options, err error) {
	if samplesDir == "" {
		if !slices.Contains(models, PhantomModel) {
			models = append(slices.Clone(models), PhantomModel)
		}
		o.Samples, err = PhantomSamples()
	} else {
		var total int
		if o.Samples, total, err = ReadSamples(samplesDir); err == nil {
			log.Printf("Offering %d of the %d scans in %s. Visitors get these files as they are, headers included.", len(o.Samples), total, samplesDir)
		}
	}
	if err != nil {
		return o, err
	}
	for _, source := range models {
		m, err := readModel(source)
		if err != nil {
			return o, err
		}
		for n, name := 2, m.Name; slices.ContainsFunc(o.Models, func(other Model) bool { return other.Name == m.Name }); n++ {
			m.Name = fmt.Sprintf("%s-%d", name, n)
		}
		o.Models = append(o.Models, m)
	}
	tellApart(o.Models)
	return o, nil
}

// tellApart adds their names to models with the same title, as all runs of one architecture have.
func tellApart(models []Model) {
	count := map[string]int{}
	for _, m := range models {
		count[m.Title]++
	}
	for i, m := range models {
		if count[m.Title] > 1 && m.Title != m.Name {
			models[i].Title = fmt.Sprintf("%s (%s)", m.Title, m.Name)
		}
	}
}

func readModel(source string) (Model, error) {
	decoded, err := assets.Load(source, 0)
	if err != nil {
		return Model{}, err
	}
	if len(decoded.Classes) == 0 {
		return Model{}, fmt.Errorf("%s was not made by Sulcus, and does not say its classes or preprocessing; "+
			"drop it on the page, which asks for them", source)
	}
	data, shipped := assets.Model(source)
	name := source
	if !shipped {
		data, err = os.ReadFile(source)
		name = fileModelName(source)
	}
	return Model{Name: name, Title: cmp.Or(decoded.Card.Name, name), Data: data}, err
}

// fileModelName is the file's stem or, as every run writes a model.onnx, its folder's name.
// It is never that of a shipped model.
func fileModelName(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if absolute, err := filepath.Abs(path); err == nil && name == "model" {
		name = filepath.Base(filepath.Dir(absolute))
	}
	if slices.Contains(assets.ModelNames(), name) {
		name += ".onnx"
	}
	return name
}
